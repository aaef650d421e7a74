"""A user's say on which cases count: verdicts on single cases, and where a process's regime starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from dbml import times
from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.history.refresh import refresh_changed
from dbml.history.regimes import DETECTOR, USER, update_regimes

Verdict = Literal["keep", "exclude", "auto"]


@dataclass(frozen=True)
class Regime:
    process: str
    started_at: datetime
    factor: float | None
    usual_seconds: float | None
    set_by: str


@dataclass(frozen=True)
class ExcludedCases:
    process: str
    excluded_reason: str
    case_count: int


@dataclass(frozen=True)
class Exclusions:
    cases: list[ExcludedCases]
    regimes: list[Regime]


def read_exclusions(database: Database) -> Exclusions:
    with database.reading() as session:
        return Exclusions(
            session.records(ExcludedCases, "anomalies/exclusions#counts"),
            session.records(Regime, "anomalies/regimes#list"),
        )


def override_cases(database: Database, process: str, case_ids: Sequence[str], verdict: Verdict) -> None:
    """Keep cases in statistics and training, or out of them, whatever the rules say. "auto" hands them back."""
    with database.writing() as session:
        process_key = _find_process(session, process)
        for case_id in case_ids:
            case = session.row("anomalies/exclusions#case", process_key=process_key, case_id=case_id)
            if case is None:
                raise DbmlError(f"{process} has no case {case_id!r}. The view dbml_cases lists its cases.")
            if verdict == "keep" and case.state == "failed":
                raise DbmlError(f"Case {case_id!r} of {process} failed, so it has no full duration to keep.")
            session.run("anomalies/exclusions#forget_verdict", case_key=case.case_key)
            if verdict != "auto":
                reason = "kept" if verdict == "keep" else "by_user"
                session.run("anomalies/exclusions#mark", case_key=case.case_key, reason=reason)
        session.run("anomalies/exclusions#queue_process", process_key=process_key)
        session.run("statistics/refresh")


def override_regime(database: Database, process: str, start: datetime | Literal["none", "auto"]) -> Regime | None:
    """Say where a process's statistics start, and return the regime that is then in force.

    A time stands until it is changed. "none" dismisses every change so far, but not later ones. "auto" undoes both.
    """
    now_ms = times.now_ms()
    started_ms = times.to_ms(start) if isinstance(start, datetime) else None
    if started_ms is not None and started_ms > now_ms:
        raise DbmlError(f"A regime cannot start at {start}: that is in the future, so no case would count.")
    with database.writing() as session:
        key = _find_process(session, process)
        set_by = DETECTOR if started_ms is None else USER
        session.run("anomalies/regimes#set", process_key=key, started_ms=started_ms, set_by=set_by)
        session.run("anomalies/regimes#overrule", process_key=key, is_dismissed=int(start == "none"))
        update_regimes(session, [key], now_ms)
        return next((r for r in session.records(Regime, "anomalies/regimes#list") if r.process == process), None)


def _find_process(session: Session, process: str) -> int:
    refresh_changed(session)
    key: int | None = session.value("anomalies/exclusions#process", process=process)
    if key is None:
        raise DbmlError(f"There is no process {process!r}. The view dbml_cases has the names.")
    return key
