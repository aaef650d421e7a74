"""The little that dbml keeps of an OpenLineage event. Facets can hold SQL and secrets, so all else is left unread."""

import hashlib
from typing import Annotated

from pydantic import AliasPath, BaseModel, ConfigDict, Field, StringConstraints

from dbml.database.ddl import NAME_LENGTH

EVENT_TYPES = ("START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER")
# What clients use when no namespace is set.
DEFAULT_NAMESPACE = "default"
DIGEST_LENGTH = 32

type Record = dict[str, str]
# The spec leaves names unlimited. These are only bounded, and shortened later.
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000, pattern=r"^[^\x00]*$")]
RunId = Annotated[Name, StringConstraints(to_lower=True, max_length=NAME_LENGTH)]


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)


class Dataset(_Part):
    namespace: str = ""
    name: str
    row_count: int | str | None = Field(
        None, validation_alias=AliasPath("outputFacets", "outputStatistics", "rowCount")
    )

    @property
    def digest(self) -> str:
        """Only sameness matters, and a namespace is a connection string, which may hold a password."""
        return _digest(f"{self.namespace}\n{self.name}")


class Job(_Part):
    namespace: str | None = None
    name: Name
    job_type: str | None = Field(None, validation_alias=AliasPath("facets", "jobType", "jobType"))
    integration: str | None = Field(None, validation_alias=AliasPath("facets", "jobType", "integration"))

    @property
    def is_part_of_spark_application(self) -> bool:
        """An application ends with COMPLETE whatever happened in it, so only its parts tell of a failure."""
        return self.integration == "SPARK" and self.job_type != "APPLICATION"

    @property
    def full_name(self) -> str:
        """Production and staging run jobs of one name, in namespaces of their own."""
        namespace = (self.namespace or DEFAULT_NAMESPACE).rpartition("@")[2].replace("\0", "")
        # JSON can spell half a character, which cannot be stored, and would hold up every later event.
        namespace = namespace.encode(errors="replace").decode()
        return _shortened(self.name if namespace == DEFAULT_NAMESPACE else f"{namespace}/{self.name}")


class Parent(_Part):
    run_id: RunId = Field(validation_alias=AliasPath("run", "runId"))
    job: Job


class Run(_Part):
    run_id: RunId = Field(alias="runId")
    parent: Parent | None = Field(None, validation_alias=AliasPath("facets", "parent"))
    # Airflow's integration used this key before the spec settled on the other.
    parent_run: Parent | None = Field(None, validation_alias=AliasPath("facets", "parentRun"))


class LineageEvent(_Part):
    """Job events and dataset events have no run."""

    time: Annotated[str, StringConstraints(max_length=64, pattern=r"^[ -~]*$")] = Field("", alias="eventTime")
    type: Annotated[str, StringConstraints(to_upper=True, max_length=64, pattern=r"^[ -~]*$")] | None = Field(
        None, alias="eventType"
    )
    run: Run | None = None
    job: Job | None = None
    dataset: Dataset | None = None
    inputs: list[Dataset] | None = None
    outputs: list[Dataset] | None = None

    @property
    def is_ignored(self) -> bool:
        """It says nothing of a run, or it is one of the many statements that dbt sends to build one model."""
        if self.job and (self.job.integration, self.job.job_type) == ("DBT", "SQL"):
            return True
        return not self.run and not self.type and bool(self.job or self.dataset)

    def record(self) -> Record:
        """What an event lacks is left out, and the decoder then rejects it with the reason."""
        record = {"time": self.time, "type": self.type or "OTHER"}
        if self.job:
            record["job"] = self.job.full_name
        if self.run:
            record["run_id"] = self.run.run_id
            # A DAG that another triggered has its own schedule and history, and may outlive its trigger.
            if (parent := self.run.parent or self.run.parent_run) and not (self.job and self.job.job_type == "DAG"):
                record |= {"parent_id": parent.run_id, "parent_job": parent.job.full_name}
                if self.type == "FAIL" and self.job and self.job.is_part_of_spark_application:
                    record["parent_type"] = "FAIL"
        for side, datasets in (("inputs", self.inputs), ("outputs", self.outputs)):
            if datasets:
                record[side] = " ".join(dataset.digest for dataset in datasets)
        counts = [int(count) for output in self.outputs or () if (count := str(output.row_count)[:18]).isdecimal()]
        return record | ({"row_count": str(sum(counts))} if counts else {})


def _shortened(name: str) -> str:
    """Spark names jobs after whole paths."""
    return name if len(name) <= NAME_LENGTH else f"{name[: NAME_LENGTH - DIGEST_LENGTH - 1]}~{_digest(name)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:DIGEST_LENGTH]
