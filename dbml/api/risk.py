"""The `dbml risk` commands."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dbml.api.calls import Commands, Duration, File, Time, as_duration, as_path, as_time, command, on_dask
from dbml.errors import DbmlError

if TYPE_CHECKING:
    import pandas as pd

    from dbml.risk.backtest import RiskBacktest
    from dbml.risk.groups import GroupRate
    from dbml.risk.scoring import Scoring
    from dbml.risk.thresholds import Threshold
    from dbml.risk.training import RiskTraining


class RiskCommands:
    """Which entity will have an incident, and which step will fail in its next run."""

    def __init__(self, owner: Commands) -> None:
        self._owner = owner

    @command
    def train(
        self,
        *,
        until: Time | None = None,
        horizon: Duration | None = None,
        precision: float | None = None,
        model: str | None = None,
        report: File | None = None,
        task: str | None = None,
        dask: str | None = None,
    ) -> list[RiskTraining]:
        """Fit, check and promote the risk models: for incidents if there are measures, and for steps if there are runs.

        An option that is left out stays as the model in use has it.

        Args:
            until: Use only what was known by then.
            horizon: How far ahead an incident counts. At first: 36h.
            precision: The share of flags that should be right. At first: 0.9.
            model: xgboost, forest or tree. At first: xgboost.
            report (FILE.html): Write a page of charts here.
            task: incident_risk or step_failure.
            dask (ADDRESS): Do the heavy work on this Dask scheduler's workers.

        Examples:
            $ dbml risk train --horizon 36h --precision 0.9 --report risk.html
        """
        from dbml.risk.training import train_all

        with on_dask(database := self._owner.database, dask):
            return train_all(
                database,
                as_time(database, until),
                tasks=[task] if task else None,
                report=as_path(report),
                horizon=None if horizon is None else as_duration(horizon),
                precision=precision,
                family=model,
            )

    @command
    def threshold(self, *, precision: float | None = None, task: str | None = None) -> Threshold:
        """Show the threshold for flags, or choose it for another precision. It takes effect at once, with no training.

        Args:
            precision: The share of flags that should be right.
            task: incident_risk or step_failure.
        """
        from dbml.risk.thresholds import set_threshold

        return set_threshold(self._owner.database, task, precision)

    @command
    def score(self, *, as_of: Time | None = None, dask: str | None = None) -> list[Scoring]:
        """Write dbml_incident_risk and dbml_failure_risk, and raise alerts. `dbml run` does this every five minutes.

        Args:
            as_of: Score as of this time, and raise no alert. Default: now.
            dask (ADDRESS): Do the heavy work on this Dask scheduler's workers.
        """
        from dbml.risk.scoring import score

        with on_dask(database := self._owner.database, dask):
            return score(database, as_time(database, as_of))

    @command
    def backtest(
        self,
        *,
        from_: Time,
        to: Time | None = None,
        out: File | None = None,
        task: str | None = None,
        dask: str | None = None,
    ) -> RiskBacktest:
        """Score each entity at each of its measure times, or each step after each of its runs. No result table changes.

        Args:
            from_: Where the replay starts.
            to: Where it ends. Default: now.
            out (FILE.csv): Write every score here.
            task: incident_risk or step_failure.
            dask (ADDRESS): Do the heavy work on this Dask scheduler's workers.

        Examples:
            $ dbml risk backtest --from 2024-06-01 --out risk.csv
        """
        from dbml.risk.backtest import backtest

        with on_dask(database := self._owner.database, dask):
            return backtest(database, as_time(database, from_), as_time(database, to), out=as_path(out), task=task)

    @command
    def groups(
        self, *, control: float | None = None, by: Sequence[str] | str = (), stop: bool = False
    ) -> list[GroupRate]:
        """Compare the incidents of a target group, which raises alerts, with a control group, which raises none.

        Args:
            control: Start with this share of entities as the control group.
            by (ATTRIBUTE): Balance the groups on this too. There may be several.
            stop: Give the comparison a last time, and end the groups.

        Examples:
            $ dbml risk groups --control 0.2 --by model
        """
        from dbml.risk.groups import compare_groups, start_groups

        if (by and control is None) or (stop and control is not None):
            raise DbmlError("--by needs --control, and --stop goes alone.")
        if control is not None:
            start_groups(self._owner.database, control, [by] if isinstance(by, str) else by)
        return compare_groups(self._owner.database, stop=stop)

    @command
    def predict(self, measures: pd.DataFrame) -> pd.DataFrame:
        """The incident risk as of each row, from the stored history and the rows up to it. Nothing is stored.

        Args:
            measures: Up to 10,000 rows, with entity, occurred_at and a column for each measure.
        """
        import pandas as pd

        from dbml.api.frames import records_of
        from dbml.risk.batch import EntityRisk, score_batch

        risks = score_batch(self._owner.database, records_of(measures))
        return pd.DataFrame(map(vars, risks), measures.index, list(EntityRisk.__dataclass_fields__))
