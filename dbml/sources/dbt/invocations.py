"""Names an invocation's process, and joins each `dbt retry` to the run that it retries."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from dbml.database.session import Session
from dbml.sources.files.json_lines import Document

# What decides which nodes run, where, and how much they do. dbt 0.x said `models` for `select`.
SELECTING = ("select", "models", "exclude", "selector", "resource_types", "exclude_resource_types", "target")
SWITCHES = ("full_refresh", "empty")
MOST_NAME_LENGTH = 200
# Where a retry lies while the run that it retries is not loaded, so that it does not pass for a quick run.
RETRY_SUFFIX = " (retry)"
MOST_RETRY_WAIT_MS = 7 * 24 * 3_600_000


@dataclass(frozen=True)
class Invocation:
    process: str
    invocation_id: str
    started_ms: int
    ended_ms: int
    is_retry: int
    has_failed: int
    # The case that holds its events.
    case_process: str
    case_id: str


def process_name(project: str, arguments: Document) -> str:
    """The project's name for a whole `dbt run`. Any other command or selection does other work, so it is named too."""
    command = arguments.get("which") or "run"
    words = [project, *[command] * (command != "run"), *_listed(arguments.get("macro"))]
    for option in SELECTING:
        if values := _listed(arguments.get(option)):
            words += [f"--{option.replace('_', '-')}", *values]
    words += [f"--{switch.replace('_', '-')}" for switch in SWITCHES if arguments.get(switch) is True]
    name = " ".join(words)
    if len(name) <= MOST_NAME_LENGTH:
        return name
    return f"{name[:MOST_NAME_LENGTH]}~{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def commonest_package(node_ids: Iterable[str]) -> str:
    """The project, where no manifest names it. An id reads TYPE.PACKAGE.NAME."""
    packages = Counter(node_id.split(".")[1] for node_id in sorted(node_ids) if "." in node_id)
    return packages.most_common(1)[0][0] if packages else "dbt"


def is_retry(arguments: Document) -> bool:
    """A retry records the command that it repeats as its own, so only the command line tells."""
    words = str(arguments.get("invocation_command", "")).split()
    command = arguments.get("which")
    return command == "retry" or next((word for word in words if word in {"retry", command}), None) == "retry"


def store_invocation(session: Session, new: Invocation) -> None:
    """Artefacts come in any order, so each of the process's retries is placed again."""
    session.run("dbt/invocations#add", **asdict(new))
    before: Invocation | None = None
    process = case_id = ""
    for own in session.records(Invocation, "dbt/invocations#with_retries", process=new.process):
        if not own.is_retry:
            process, case_id = own.process, own.invocation_id
        elif not (before and before.has_failed and 0 < own.started_ms - before.ended_ms < MOST_RETRY_WAIT_MS):
            process, case_id = own.process + RETRY_SUFFIX, own.invocation_id
        if (process, case_id) != (own.case_process, own.case_id):
            for block in ("dbt/invocations#name_case", "sources/keys#case_keys", "dbt/invocations#name_steps"):
                session.run(block, **asdict(own), to_process=process, to_case_id=case_id)
            session.run("sources/keys#activity_keys")
            session.run("dbt/invocations#move", **asdict(own), to_process=process, to_case_id=case_id)
        before = own


def _listed(value: object) -> list[str]:
    """In any order, and quoted or not, they select the same."""
    values = value if isinstance(value, list) else [value] if value else []
    return sorted({word for given in values for word in str(given).split()})
