"""DAGs with zones, links to each other, deadlines and a question for a person. They need Airflow 3.3 or later."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pendulum
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import (
    DAG,
    Asset,
    AssetOrTimeSchedule,
    AsyncCallback,
    CronDataIntervalTimetable,
    CronTriggerTimetable,
    DeadlineAlert,
    DeadlineReference,
    EventsTimetable,
    MultipleCronTriggerTimetable,
    TaskGroup,
    task,
)


def later(zone="UTC"):
    return datetime(2090, 1, 1, tzinfo=ZoneInfo(zone))


def alert(reference, **interval):
    return DeadlineAlert(reference, timedelta(**interval), AsyncCallback("asyncio.sleep", kwargs={"delay": 0}))


@task
def work(part=None):
    pass


with DAG("approves", schedule=None):
    first, between = work.override(task_id="prepare")(), EmptyOperator(task_id="between")
    ask = ApprovalOperator(task_id="ask", subject="Publish?", defaults="Approve", response_timeout=timedelta(seconds=8))
    first >> between >> ask
    with TaskGroup("publish") as publish:
        work.expand(part=[1, 2])
    ask >> publish >> TriggerDagRunOperator(task_id="announce", trigger_dag_id="announces", trigger_run_id="shared")
with DAG("announces", schedule=None, deadline=alert(DeadlineReference.DAGRUN_QUEUED_AT, minutes=20)):
    work()
with DAG(
    "tokyo",
    schedule="0 12 */2 * 5",
    start_date=later("Asia/Tokyo"),
    deadline=[
        alert(DeadlineReference.DAGRUN_LOGICAL_DATE, hours=2),
        alert(DeadlineReference.DAGRUN_QUEUED_AT, hours=1),
    ],
):
    ExternalTaskSensor(task_id="sense", external_dag_id="nightly", external_task_id="work") >> work()
with DAG(
    "intervals",
    schedule=CronDataIntervalTimetable("0 6 * * *", "America/New_York"),
    start_date=later(),
    deadline=alert(DeadlineReference.DAGRUN_LOGICAL_DATE, hours=27),
):
    work()
with DAG(
    "either",
    schedule=AssetOrTimeSchedule(
        timetable=CronTriggerTimetable("0 1 * * TUE-SUN", timezone="Europe/Rome"), assets=[Asset("orders")]
    ),
    start_date=later(),
    deadline=alert(DeadlineReference.AVERAGE_RUNTIME(), minutes=5),
):
    work()
with DAG(
    "twice",
    schedule=MultipleCronTriggerTimetable("10 1 * * *", "40 2 * * *", timezone=pendulum.FixedTimezone(-5 * 3600)),
    start_date=later(),
):
    # It waits for the run that it starts, which is no cycle.
    start = TriggerDagRunOperator(task_id="start", trigger_dag_id="often")
    start >> ExternalTaskSensor(task_id="sense", external_dag_id="often")
    TriggerDagRunOperator(task_id="chosen", trigger_dag_id="{{ params.target }}")
with DAG("dated", schedule=EventsTimetable([pendulum.datetime(2090, 3, 4, 5, 30)]), start_date=later()):
    work()
