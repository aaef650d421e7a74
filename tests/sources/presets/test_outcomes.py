"""Each system's documented states and forms, and the runs that they give. All values are invented."""

import json

import pytest

from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions
from tests.sources.presets.exports import load_text, runs

T0, T1, T2, T3 = (f"2026-03-02T03:0{minute}:00Z" for minute in range(4))
GOOD, FAILED, OPEN, NO_RUN = ["finished"], ["failed"], ["running"], []
NO_PARAMETERS = "d41d8cd98f00b204e9800998ecf8427e"


def table(header, *rows):
    return "\n".join([header, *rows]) + "\n"


def slurm(*rows):
    return table("JobID|JobName|State|Start|End", f"9|other|COMPLETED|{T0}|{T1}", *(f"1|j|{row}" for row in rows))


def ssis(row):
    header = "execution_id,project_name,package_name,status,start_time,end_time"
    return table(header, f"9,p,other,7,{T0},{T1}", f"1,p,j,{row}")


def agent(row):
    header = "job_name,step_id,run_status,run_date,run_time,run_duration"
    return table(header, "other,0,1,20260302,0,1", f"j,{row},20260302,30000,100")


def oracle(status, start=T0, duration="+000 00:01:00"):
    header = "JOB_NAME,STATUS,ACTUAL_START_DATE,RUN_DURATION"
    return table(header, f"other,SUCCEEDED,{T0},+000 00:01:00", f"j,{status},{start},{duration}")


def databricks(*rows):
    header = "name,run_id,period_start_time,period_end_time,result_state"
    return table(header, f"other,9,{T0},{T1},SUCCEEDED", *(f"j,1,{row}" for row in rows))


def spring(*rows, key="5f"):
    header = "job_name,job_key,job_instance_id,job_execution_id,start_time,end_time,status,exit_code"
    own = (f"j,{key},1,{number},{row}" for number, row in enumerate(rows))
    return table(header, f"other,5f,9,9,{T0},{T1},COMPLETED,COMPLETED", *own)


def factory(status, **more):
    other = {"pipelineName": "other", "runId": "9", "runStart": T0, "runEnd": T1, "status": "Succeeded"}
    own = {"pipelineName": "j", "runId": "1", "runStart": T0, "status": status} | more
    return json.dumps({"value": [other | {"isLatest": True}, own]})


def gh_view(*jobs, **run):
    """gh prints a time that is not set as the year 1."""
    listed = [
        {"databaseId": number, "name": f"job {number}", "startedAt": T0, "conclusion": conclusion}
        | {"status": "completed" if conclusion else "in_progress"}
        | {"completedAt": T1 if conclusion else "0001-01-01T00:00:00Z"}
        for number, conclusion in enumerate(jobs)
    ]
    return json.dumps({"databaseId": 1, "workflowName": "j", "jobs": listed} | run)


def nextflow(*rows, more=""):
    own = (f"{number},h{number},{row}" for number, row in enumerate(rows))
    return table(f"task_id,hash,name,status,submit,duration{more}", *own)


CASES = {
    **{
        f"slurm {state}": (slurm(f"{state}|{T0}|{T1}"), FAILED)
        for state in ("BOOT_FAIL", "DEADLINE", "NODE_FAIL", "OUT_OF_ME+", "PREEMPTED", "LAUNCH_FAILED", "RECONFIG_FAIL")
    },
    "slurm waiting for nodes": (slurm(f"POWER_UP_NODE|{T0}|Unknown"), OPEN),
    "slurm pending, with a forecast start": (slurm(f"PENDING|{T0}|Unknown"), NO_RUN),
    "slurm running, cut by --truncate": (slurm(f"RUNNING|{T0}|{T1}"), OPEN),
    "slurm requeued": (slurm(f"NODE_FAIL|{T0}|{T1}", f"COMPLETED|{T2}|{T3}"), GOOD),
    "slurm resized": (slurm(f"RESIZING|{T0}|{T1}", f"FAILED|{T1}|{T2}"), FAILED),
    "slurm elapsed so far": (table("JobID|JobName|State|Start|Elapsed", f"1|j|RUNNING|{T0}|1-02:03:04"), OPEN),
    **{f"ssis {code}": (ssis(f"{code},{T0},{T1}"), FAILED) for code in (3, 4, 6)},
    "ssis pending": (ssis("5,NULL,NULL"), NO_RUN),
    "ssis stopping": (ssis(f"8,{T0},NULL"), OPEN),
    "ssis completed, which is no outcome": (ssis(f"9,{T0},{T1}"), OPEN),
    "agent cancelled": (agent("0,3"), FAILED),
    "agent retrying": (agent("1,2"), OPEN),
    "oracle stopped": (oracle("STOPPED"), FAILED),
    "oracle never started": (oracle("FAILED", start=""), NO_RUN),
    "oracle unpadded interval": (oracle("SUCCEEDED", duration="0 0:1:0.0"), GOOD),
    **{f"databricks {state}": (databricks(f"{T0},{T1},{state}"), FAILED) for state in ("TIMED_OUT", "ERROR")},
    "databricks skipped": (databricks(f"{T0},{T0},SKIPPED"), NO_RUN),
    "databricks skipped after an hour's row": (databricks(f"{T0},{T1},", f"{T1},{T2},SKIPPED"), FAILED),
    "databricks repaired": (databricks(f"{T0},{T1},FAILED", f"{T2},{T3},SUCCEEDED"), GOOD),
    **{f"spring {state}": (spring(f"{T0},{T1},{state},"), FAILED) for state in ("STOPPED", "ABANDONED", "UNKNOWN")},
    "spring failed by hand, with no end": (spring(f"{T0},,FAILED,UNKNOWN"), FAILED),
    "spring starting": (spring(",,STARTING,UNKNOWN"), NO_RUN),
    "spring failed by its exit code": (spring(f"{T0},{T1},COMPLETED,FAILED"), FAILED),
    "spring with no parameters": (
        spring(f"{T0},{T1},COMPLETED,", f"{T2},{T3},COMPLETED,", key=NO_PARAMETERS),
        GOOD * 2,
    ),
    "factory queued": (factory("Queued"), NO_RUN),
    "factory in progress": (factory("InProgress", durationInMs=0), OPEN),
    "factory canceling": (factory("Canceling", durationInMs=500), OPEN),
    "factory cancelled": (factory("Cancelled", runEnd=T1), FAILED),
    "github job in progress": (gh_view("success", ""), OPEN),
    "github job timed out": (gh_view("success", "timed_out"), FAILED),
    "github between jobs": (gh_view("success", status="in_progress", conclusion=""), OPEN),
    "github cancelled between jobs": (gh_view("success", status="completed", conclusion="cancelled"), FAILED),
    "github continue-on-error": (gh_view("failure", status="completed", conclusion="success"), GOOD),
    "nextflow raw numbers": (nextflow("A,COMPLETED,1772420400000,60000"), GOOD),
    "nextflow cut short": (nextflow(f"A,COMPLETED,{T0},1m", f"B,RUNNING,{T2},-"), FAILED),
    "nextflow namesake": (nextflow(f"A (x),FAILED,{T0},2m", f"A (x),COMPLETED,{T1},2m"), FAILED),
    "nextflow later namesake": (nextflow(f"A,FAILED,{T0},1m,1", f"A,COMPLETED,{T2},1m,1", more=",attempt"), FAILED),
    "nextflow retried": (nextflow(f"A,FAILED,{T0},1m,1", f"A,COMPLETED,{T1},1m,2", more=",attempt"), GOOD),
    "nextflow ignored": (nextflow(f"A,FAILED,{T0},1m,IGNORE", f"B,COMPLETED,{T1},1m,-", more=",error_action"), GOOD),
}


@pytest.mark.parametrize("name", CASES)
def test_what_a_state_means_for_its_run(database, tmp_path, name):
    content, expected = CASES[name]
    report = load_text(database, tmp_path, content, LoadOptions(timezone="UTC", closed=name.startswith("nextflow")))
    states = [run[2] for run in runs(database) if not run[0].endswith("other")]
    assert ["running" if state in {"blocked", "abandoned"} else state for state in states] == expected
    assert report.rejected_count == 0


def test_a_folder_gives_the_traces_that_nextflow_rolled(database, tmp_path):
    for name, start in (("trace.txt", T2), ("trace.txt.1", T0)):
        (tmp_path / name).write_text(nextflow(f"A,COMPLETED,{start},1m"))
    load_files(database, [tmp_path], LoadOptions(timezone="UTC", closed=True))
    assert [run[2] for run in runs(database)] == GOOD * 2


def test_a_data_factory_reply_says_that_it_has_more_pages(database, tmp_path):
    reply = json.loads(factory("Queued")) | {"continuationToken": "next"}
    assert "--continuation-token" in str(load_text(database, tmp_path, json.dumps(reply)))
