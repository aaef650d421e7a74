"""OpenLineage events as clients send them, and the views that they must give."""

from datetime import UTC, datetime, timedelta
from uuid import NAMESPACE_URL, uuid5

from tests.sources.presets.exports import select

NIGHT = datetime(2026, 3, 2, 1, tzinfo=UTC)
TOKEN = "a-token-for-writing-lineage"
VIEWS = (
    "select process, case_id, state, started_at, ended_at, net_seconds, error_count, excluded_reason from dbml_cases",
    "select process, case_id, activity, started_at, ended_at, net_seconds, attempt_count, row_count from dbml_steps",
    "select process, activity, depends_on, origin from dbml_step_dependencies",
    "select process, depends_on, origin from dbml_dependencies",
    "select process from dbml_process_summary",
)


def run_id(job, number=1):
    return str(uuid5(NAMESPACE_URL, f"{job} {number}"))


def event(job, kind, minute, number=1, parent=None, reads=(), writes=(), namespace="default", since=NIGHT):
    facets = {"parent": {"run": {"runId": run_id(parent, number)}, "job": {"namespace": namespace, "name": parent}}}
    return {
        "eventTime": (since + timedelta(days=number - 1, minutes=minute)).isoformat(),
        "eventType": kind,
        "run": {"runId": run_id(job, number), "facets": facets if parent else {}},
        "job": {"namespace": namespace, "name": job},
        "inputs": [{"namespace": "postgres://warehouse", "name": name} for name in reads],
        "outputs": [{"namespace": "postgres://warehouse", "name": name} for name in writes],
    }


def run(job, start, end, number=1, outcome="COMPLETE", **more):
    return [event(job, "START", start, number, **more), event(job, outcome, end, number, **more)]


def views(database):
    return [sorted(select(database, sql), key=str) for sql in VIEWS]


def problems(database):
    return dict(select(database, "select job, problem from dbml_health where problem is not null and job <> 'score'"))
