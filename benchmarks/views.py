"""Time the usual queries of every report view, for `benchmarks.speed`.

The queries run as a BI tool runs them: on a plain connection, with the server's default settings, fetching every row.
"""

from collections.abc import Iterator
from datetime import date, timedelta
from statistics import median

from sqlalchemy import Connection, text

from benchmarks import harness
from dbml.database.connection import Database
from dbml.database.statements import report_names

TARGET_MS = 100
REPEATS = 5
ALL = "select * from {view}"
OF_PROCESS = ALL + " where process = :process"
OF_CASE = OF_PROCESS + " and case_id = :case_id"
LIKELIEST = ALL + " where kind_rank = 1 order by probability desc limit 100"
USUAL_QUERIES = {
    "dbml_accuracy": {"all": ALL},
    "dbml_alerts": {"latest 100": ALL + " order by raised_at desc limit 100"},
    "dbml_anomalies": {"latest 100": ALL + " order by flagged_at desc limit 100", "a process": OF_PROCESS},
    "dbml_board": {"all": ALL},
    "dbml_cases": {
        "a process": OF_PROCESS,
        "a business date": ALL + " where business_date = :day",
        "latest 100": ALL + " order by started_at desc limit 100",
    },
    "dbml_critical_paths": {"a process": OF_PROCESS},
    "dbml_dependencies": {"all": ALL},
    "dbml_dependency_states": {"all": ALL},
    "dbml_directly_follows": {"a process": OF_PROCESS},
    "dbml_drift": {"latest check": ALL + " where is_latest = 1"},
    "dbml_ended_cases": {"all": ALL},
    "dbml_failure_risk": {"likeliest 100": LIKELIEST},
    "dbml_forecast": {"all": ALL},
    "dbml_forecast_history": {"a process": OF_PROCESS},
    "dbml_health": {"all": ALL},
    "dbml_incident_risk": {"likeliest 100": LIKELIEST},
    "dbml_models": {"all": ALL},
    "dbml_next_step_models": {"all": ALL},
    "dbml_next_steps": {"all": ALL},
    "dbml_prediction_history": {"a case": OF_CASE},
    "dbml_predictions": {"all": ALL},
    "dbml_process_profiles": {"all": ALL},
    "dbml_process_summary": {"all": ALL},
    "dbml_regimes": {"all": ALL},
    "dbml_rejected_events": {"first 100": ALL + " limit 100"},
    "dbml_retrainings": {"all": ALL},
    "dbml_risk_curve": {"all": ALL},
    "dbml_risk_groups": {"all": ALL},
    "dbml_runs": {
        "a process": OF_PROCESS,
        "a business date": ALL + " where business_date = :day",
        "outcomes by date": "select business_date, outcome, count(*) from {view} group by business_date, outcome",
    },
    "dbml_schedules": {"all": ALL},
    "dbml_status": {"all": ALL},
    "dbml_step_dependencies": {"a process": OF_PROCESS},
    "dbml_step_forecast": {"all": ALL},
    "dbml_step_profiles": {"a process": OF_PROCESS},
    "dbml_step_progress": {"a case": OF_CASE},
    "dbml_step_runs": {"a process": OF_PROCESS},
    "dbml_steps": {"a case": OF_CASE, "an activity": OF_PROCESS + " and activity = :activity"},
    "dbml_variants": {"a process": OF_PROCESS + " order by variant_rank limit 20"},
    "dbml_weekday_stats": {"all": ALL},
    "dbml_workers": {"all": ALL},
}
# The process with the most steps, which is the hardest for most views.
LARGEST = """
    select p.process, k.case_id, min(a.activity) as activity, max(c.local_day) as day
    from dbml_case_facts c
    join dbml_case_keys k on k.case_key = c.case_key
    join dbml_processes p on p.process_key = c.process_key
    join dbml_activities a on a.process_key = c.process_key
    where c.case_key = (
        select case_key from dbml_case_facts where state = 'finished'
        order by event_count / 100 desc, ended_ms desc limit 1
    )
    group by p.process, k.case_id
"""


def usual_queries() -> Iterator[tuple[str, str, str]]:
    if missing := [view for view in report_names() if view not in USUAL_QUERIES]:
        raise KeyError(f"{', '.join(missing)}: no usual query. Add one to USUAL_QUERIES in benchmarks/views.py.")
    for view in report_names():
        for label, query in USUAL_QUERIES[view].items():
            yield view, label, query.format(view=view)


def usual_binds(connection: Connection) -> dict[str, object]:
    binds = connection.execute(text(LARGEST)).one()._asdict()
    return binds | {"day": (date(1970, 1, 1) + timedelta(days=binds["day"])).isoformat()}


def time_views(url: str) -> list[dict[str, object]]:
    """A row for each usual query, with the median of a few runs. The database is only read."""
    rows = []
    with Database(url) as database, database.connect() as connection:
        binds = usual_binds(connection)
        for view, label, query in usual_queries():
            runs = [harness.timed(_count_rows, connection, query, binds) for _ in range(REPEATS)]
            milliseconds = 1000 * median(seconds for _, seconds in runs)
            rows.append({"view": view, "query": label, "rows": runs[0][0], "ms": milliseconds})
    return rows


def _count_rows(connection: Connection, query: str, binds: dict[str, object]) -> int:
    return len(connection.execute(text(query), binds).all())
