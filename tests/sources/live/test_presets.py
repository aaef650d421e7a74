import pytest

from dbml.errors import DbmlError
from tests.support.live import at

CHAIN_LOG = """create table "Chains" (
    catena_id integer, cd_job_catena_id text, cd_parent_job_id text, cd_lob_name_id text, source text,
    destination text, nm_rows integer, ds_status text, dt_mod timestamp)"""


def chain_row(case, minutes, job=None, status=None, rows=None):
    return case, "sales", job, "retail", None, None, rows, status, at(minutes).removesuffix("+00:00")


@pytest.mark.parametrize("has_index", [False, True])
def test_the_thesis_log(local, has_index):
    local.run(CHAIN_LOG)
    if has_index:
        local.run('create index by_run on "Chains" (catena_id)')
    plain = [chain_row(1, 0), chain_row(1, 0, "a"), chain_row(1, 4, "a", "WAR"), chain_row(1, 5, "b", rows=7)]
    fatal = [chain_row(2, 60), chain_row(2, 62, "a", "ERR"), chain_row(2, 62, None, "ERR")]
    local.insert('"Chains"', *plain, *plain, chain_row(1, 6), *fatal, chain_row(-1, 0), chain_row(None, 0))
    report = local.attach("chains", preset="thesis", table="Chains", timezone="UTC")
    cases = "select case_id, state, net_seconds, restart_seconds, error_count, warning_count from dbml_cases order by 1"
    assert local.query(cases) == [("1", "finished", 360, 0, 0, 1), ("2", "blocked", None, 0, 2, 0)]
    assert local.reasons() == ["missing id", "negative id"]
    assert any("no index on catena_id" in note for note in report.sources[0].notes) != has_index

    # Restarted by hand, under the same id.
    local.insert('"Chains"', chain_row(2, 90))
    local.sync()
    assert local.query(cases)[1][1] == "running"
    local.insert('"Chains"', chain_row(2, 93, "a"), chain_row(2, 94))
    local.sync()
    assert local.query(cases)[1] == ("2", "finished", 360, 28 * 60, 2, 0)
    assert local.query("select row_count from dbml_steps where case_id = '1' order by activity") == [(0,), (7,)]

    # Two rows with no job at one moment are a run that took no time, unless the run goes on.
    local.insert('"Chains"', *(chain_row(case, 100, job) for case in (3, 4) for job in (None, "a", None)))
    local.sync()
    local.insert('"Chains"', chain_row(4, 105, "b"))
    local.sync()
    assert [case[:4] for case in local.query(cases)[2:]] == [("3", "finished", 0, 0), ("4", "running", None, 0)]


def test_a_thesis_run_ends_with_empty_text_for_null_or_with_a_warning(local):
    local.run(CHAIN_LOG)
    rows = [(0, "", ""), (2, "a", ""), (3, "", "")]
    local.insert('"Chains"', *(chain_row(1, *row) for row in rows))
    local.insert('"Chains"', chain_row(2, 0), chain_row(2, 2, "a"), chain_row(2, 3, None, "WAR"))
    local.attach("chains", preset="thesis", table="Chains", timezone="UTC")
    assert local.query("select state, net_seconds from dbml_cases") == [("finished", 180)] * 2


def test_the_thesis_schedules_are_followed_as_they_change(local):
    local.run("create table chain_schedule (scheduling_code text, calendar text, early_time text, command text)")
    rows = {"sales": "DAILY", "stock": "monthly", "fix": "manual", "odd": "at dawn", "test": "daily"}
    local.insert("chain_schedule", *((name, code, "02:30", f"launch main {name}") for name, code in rows.items()))
    report = local.attach("plan", preset="thesis_schedules", timezone="Europe/Rome", where="process <> 'test'")
    assert local.calendars() == {"sales": "30 02 * * *", "stock": "workday 1 02:30", "fix": "manual"}
    assert any("left out: odd" in note for note in report.sources[0].notes)
    local.run("delete from chain_schedule where scheduling_code = 'sales'")
    local.sync()
    assert local.calendars()["sales"] == "none"


def test_a_preset_of_ones_own(local, tmp_path):
    local.run("create table runs (n integer, began timestamptz)")
    local.insert("runs", (1, at(0)))
    path = tmp_path / "mine.sql"
    path.write_text(
        "-- Ours.\nselect 'a:b 100%' as process, n as case_id, began as occurred_at\nfrom runs\n", "utf-8-sig"
    )
    local.attach(preset=str(path))
    path.unlink()
    local.insert("runs", (2, at(1)))
    local.sync()
    assert local.query("select process, case_id from dbml_cases order by 2") == [("a:b 100%", "1"), ("a:b 100%", "2")]
    with pytest.raises(DbmlError, match=r"no preset .* one of airflow"):
        local.attach(preset=str(path))
    with pytest.raises(DbmlError, match="no table or view 'all_scheduler_job_run_details"):
        local.attach(preset="oracle_scheduler")
