import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Event

import httpx
import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance
from sqlalchemy import event

import dbml
from dbml.api import partial_case
from dbml.database.catalog import table_names
from dbml.database.connection import Database
from dbml.database.grants import grants_script
from dbml.monitoring.tick import score
from dbml.settings import Settings
from dbml.web import board, predictor
from dbml.web.app import create_app
from dbml.web.server import require_views
from tests.support.logs import execute
from tests.support.nights import load_log, select
from tests.support.web import MARKUP, NOW, ODD_CASE, ODD_STEP, SETTINGS, TONIGHT, build_night, serving

BLOCKED = {"process": MARKUP, "case_id": ODD_CASE}
EVENTS = [
    {"activity": activity, "occurred_at": at.isoformat(), "event_type": kind} for _, _, activity, at, kind in TONIGHT
]


@pytest.fixture(scope="module")
def night(request, dialect, new_database):
    if dialect == "sqlite":
        yield request.getfixturevalue("sqlite_night")
        return
    with new_database(SETTINGS) as database:
        build_night(database)
        yield database


@pytest.fixture(scope="module")
def client(night):
    with pytest.MonkeyPatch.context() as patch, serving(create_app(night)) as url:
        patch.setattr(predictor, "REST_FACTOR", 0)
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
            yield client


def items(client, path, **query):
    return client.get(f"/api/{path}", params=query).raise_for_status().json()["items"]


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def read_paths(client):
    return [path for path, methods in client.get("/openapi.json").json()["paths"].items() if "get" in methods]


def test_status_gives_the_age_the_zone_and_the_trouble(client):
    status = client.get("/api/status").json()

    assert (status["scored_at"], status["timezone"]) == ("2024-03-15T02:10:00Z", "Asia/Kolkata")
    assert (status["is_stale"], status["is_simulated"]) == (True, False)
    assert status["run_counts"] == {"stopped": 2, "late": 1, "at_risk": 1, "flagged": 1, "waiting": 5}


def test_the_board_has_the_forecast_with_trouble_first(client, night):
    runs = items(client, "board")

    assert columns(runs[:5], "process", "state", "standing", "cause_process") == [
        (MARKUP, "blocked", "stopped", None),
        ("filed", "waiting_for_file", "stopped", None),
        ("transform", "blocked_upstream", "late", MARKUP),
        ("report", "blocked_upstream", "at_risk", MARKUP),
        ("slow", "running", "flagged", None),
    ]
    assert [run["failed_activity"] for run in runs if run["failed_activity"]] == [ODD_STEP]
    same = "process, scheduled_at, eta_at, eta_high_at, deadline_at, miss_probability, slack_seconds"
    ours, theirs = (select(night, f"select {same} from dbml_{view} order by 1, 2") for view in ("board", "forecast"))
    assert ours.equals(theirs)


def test_filters_find_missing_files_and_what_waits_behind_a_case(client):
    assert columns(items(client, "board", state="waiting_for_file"), "waiting_on") == [
        ("/no/such/folder/orders_20240315.csv",)
    ]
    assert columns(items(client, "board", behind=MARKUP), "process") == [("transform",), ("report",)]
    assert {run["process"] for run in items(client, "board", search="ONERROR")} == {MARKUP, "transform", "report"}
    assert items(client, "processes", search="_") == []
    assert len(items(client, "board", is_next=True)) == 5


def test_causes_carry_the_runs_that_they_hold_up(client):
    causes = {cause["process"]: [run["process"] for run in cause["held_runs"]] for cause in items(client, "causes")}

    assert list(causes.items()) == [(MARKUP, ["transform", "report"]), ("filed", []), ("slow", [])]


def test_causes_are_paged_and_list_only_their_most_urgent_runs(client, monkeypatch):
    monkeypatch.setattr(board, "SHOWN_HELD_RUNS", 1)
    first, last = (client.get("/api/causes", params={"limit": 1, "offset": offset}).json() for offset in (0, 2))

    (cause,) = first["items"]
    assert (cause["held_run_count"], columns(cause["held_runs"], "process")) == (2, [("transform",)])
    assert (first["next_offset"], last["next_offset"], columns(last["items"], "process")) == (1, None, [("slow",)])


def test_cases_that_ended_in_the_last_day_are_found_with_failures_first(client):
    assert columns(items(client, "ended-cases"), "process", "outcome") == [("filed", "failed"), ("report", "finished")]
    assert columns(items(client, "ended-cases", search="HAND"), "case_id") == [("by hand",)]


def test_the_graph_marks_the_critical_path_and_the_blocked_branch(client):
    assert columns(items(client, "critical-path", process="report"), "process") == [
        (MARKUP,),
        ("transform",),
        ("report",),
    ]
    assert columns(items(client, "dependencies"), "process", "depends_on", "is_critical", "is_blocked") == [
        ("report", "slow", False, False),
        ("report", "transform", True, True),
        ("transform", MARKUP, True, True),
    ]


def test_the_steps_to_come_have_etas_and_their_order_has_evidence(client):
    steps = items(client, "step-forecast", process="slow", case_id="tonight")
    (run,) = items(client, "board", process="slow", case_id="tonight")

    assert columns(steps, "activity", "state", "is_critical") == [
        (ODD_STEP, "running", True),
        ("write", "waiting", True),
    ]
    assert steps[0]["eta_at"] < steps[1]["eta_at"]
    assert steps[1]["eta_at"][:16] == run["eta_at"][:16]
    assert items(client, "step-forecast", process="slow", has_deadline=False) == steps
    assert set(columns(items(client, "step-dependencies", process="slow"), "activity", "depends_on", "origin")) == {
        (ODD_STEP, "read", "learned"),
        ("write", ODD_STEP, "learned"),
    }
    (summary,) = items(client, "processes", process="slow")
    assert items(client, "profiles", process="slow")[0]["usual_seconds"] == summary["usual_seconds"]


def test_steps_stand_beside_their_usual_times(client):
    blocked, slow = items(client, "steps", **BLOCKED), items(client, "steps", process="slow", case_id="tonight")

    assert columns(blocked, "activity", "state", "net_seconds") == [
        ("read", "finished", 600),
        (ODD_STEP, "failed", 360),
        ("write", "to_come", None),
    ]
    assert columns(slow[1:2], "state", "net_seconds", "flag_count") == [("running", 3600, 1)]
    assert [step["usual_seconds"] for step in blocked] == pytest.approx([600, 630, 600], rel=0.02)


@pytest.mark.parametrize("path", ["board", "cases", "weekdays", "runs"])
def test_pages_join_up_without_gap_or_overlap(client, path):
    query = {} if path == "board" else {"process": MARKUP}
    rows, offset = [], 0
    while offset is not None:
        page = client.get(f"/api/{path}", params={**query, "limit": 3, "offset": offset}).json()
        rows, offset = rows + page["items"], page["next_offset"]

    assert len(rows) > 3
    assert rows == items(client, path, **query)


@pytest.mark.parametrize(
    ("name", "status"), [("a/../b", 200), ("'; --", 200), ("9" * 400, 200), ("a\0b", 422), ("x" * 501, 422)]
)
def test_any_name_is_answered_or_refused(client, name, status):
    for path in ("board", "steps", "cases"):
        assert client.get(f"/api/{path}", params={"process": name, "case_id": name}).status_code == status
    assert client.post("/api/predict/case", json={"process": name, "events": EVENTS}).status_code == 422


def test_a_posted_case_gets_what_a_tick_gave_it_and_leaves_nothing(client, night):
    def row_counts():
        return select(night, " union all ".join(f"select count(*) as n from {table}" for table in table_names()))[
            "n"
        ].tolist()

    before = row_counts()

    posted = client.post(
        "/api/predict/case", json={"process": "slow", "case_id": "tonight", "events": EVENTS, "as_of": NOW.isoformat()}
    )

    (ticked,) = items(client, "predictions", process="slow")
    assert posted.json() == ticked | {"case_key": None, "is_stale": False}
    assert posted.json()["model_id"] == 1
    assert sorted(row_counts()) == sorted(before)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"process": "other"}, "no process 'other'"),
        ({"events": [*EVENTS, EVENTS[0] | {"event_type": "pondering"}]}, "Event 4 cannot be used: unknown status"),
        ({"events": [*EVENTS, {"occurred_at": NOW.isoformat(), "event_type": "case_end"}]}, "not open"),
        ({"as_of": "2024-03-01T00:00:00Z"}, "not open"),
        ({"events": [{"occurred_at": "2024-03-15 01:00"}]}, "timezone"),
        ({"events": [EVENTS[0] | {"attributes": {"case_id": "tonight"}}]}, "case_id"),
    ],
)
def test_a_case_that_cannot_be_predicted_is_told_why(client, changes, message):
    answer = client.post("/api/predict/case", json={"process": "slow", "events": EVENTS} | changes)

    assert answer.status_code == 422
    assert message in answer.json()["detail"]


def test_measures_without_a_model_are_told_how_to_get_one(client):
    answer = client.post("/api/predict/incident-risk", json={"rows": [{"entity": "a", "occurred_at": NOW.isoformat()}]})

    assert answer.status_code == 422
    assert "dbml risk train" in answer.json()["detail"]


def test_a_posted_case_goes_by_the_stored_settings(client, night):
    # To store this zone would rebuild every case, under the lock that ticks need.
    with Database(night.url, Settings(timezone="America/Denver", interval_level=0.5)) as other:
        statements = []
        event.listen(other.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
        predicted = partial_case.predict_partial_case(other, "slow", EVENTS, NOW)

    assert predicted["remaining_seconds"] == items(client, "predictions", process="slow")[0]["remaining_seconds"]
    assert not [statement for statement in statements if "update dbml_state" in statement]


def test_a_posted_case_gives_way_to_a_long_writer_and_readers_do_not_wait(client, night, monkeypatch):
    monkeypatch.setattr(partial_case, "LOCK_WAIT_MS", 1)
    with night.writing():
        refusal = client.post("/api/predict/case", json={"process": "slow", "events": EVENTS})
        assert items(client, "board")

    assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "5")
    assert "load or a refresh" in refusal.json()["detail"]


@cache
def generated_requests(description):
    """Making these costs more than answering them, so both databases get the same ones."""
    requests = []
    # Long lists take most of the time to make, and one bad item among them hides the others.
    description = re.sub(r'"(maxItems|maxProperties)":\d+', r'"\1":2', description)
    for result in schemathesis.openapi.from_dict(json.loads(description)).get_all_operations():
        operation = result.ok()

        @settings(max_examples=15 if operation.method == "post" else 3, phases=[Phase.generate])
        @given(
            st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]),
            st.booleans(),
        )
        def collect(request, is_known):
            # Few made-up names would reach a row.
            for part in (request.query, request.body):
                if is_known and isinstance(part, dict) and "process" in part:
                    part["process"] = MARKUP
            requests.append(request)

        collect()
    return requests


def test_generated_requests_meet_no_server_error_and_answers_fit_the_description(client):
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]

    statuses = {
        request.call_and_validate(base_url=str(client.base_url), checks=checks).status_code
        for request in generated_requests(client.get("/openapi.json").text)
    }

    assert statuses >= {200, 422}


def test_fifty_readers_meet_no_error_while_ticks_run(client, night):
    paths, done = read_paths(client), Event()

    def tick():
        # A repeated tick replaces itself, so the other tests see the same night.
        while not done.is_set():
            score(night, NOW)

    with ThreadPoolExecutor(51) as pool:
        ticking = pool.submit(tick)
        answers = list(pool.map(lambda path: client.get(path, params=BLOCKED), (3 * paths)[:50]))
        done.set()
        ticking.result()

    assert len(answers) == 50
    assert [answer.text for answer in answers if answer.status_code != 200] == []


def test_the_bi_role_can_read_everything_and_predict_nothing(postgres_database):
    owner = postgres_database
    load_log(owner, TONIGHT)
    execute(
        owner,
        "create role web_viewer login",
        grants_script(owner, "postgres", "postgres", "web_viewer").split("\n\n")[-1],
    )

    with (
        Database(owner.url.set(username="web_viewer")) as viewer,
        serving(create_app(viewer)) as url,
        httpx.Client(base_url=url, timeout=120, trust_env=False) as client,
    ):
        require_views(viewer)
        with dbml.connect(viewer.url.render_as_string(hide_password=False)) as db:
            assert db.status("slow").notes == db.status().notes != []
            assert len(db.read("dbml_cases", started_at=slice("2024-03-01", None))) == 1
        statuses = {
            client.get(path, params={"process": "slow", "case_id": "tonight"}).status_code
            for path in read_paths(client)
        }
        refusal = client.post("/api/predict/case", json={"process": "slow", "events": EVENTS})

    assert statuses == {200}
    assert refusal.status_code == 403
    assert "job's role" in refusal.json()["detail"]
