"""What Airflow 2 can say of the DAGs in linked.py."""

import pendulum
from airflow import DAG
from airflow.datasets import Dataset
from airflow.decorators import task
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sensors.external_task import ExternalTaskSensor
from airflow.timetables.datasets import DatasetOrTimeSchedule
from airflow.timetables.trigger import CronTriggerTimetable


@task
def work():
    pass


with DAG("announces", schedule=None):
    work()
with DAG("tokyo", schedule="0 12 */2 * 5", start_date=pendulum.datetime(2090, 1, 1, tz="Asia/Tokyo")):
    sense = ExternalTaskSensor(task_id="sense", external_dag_id="nightly", external_task_id="work")
    sense >> TriggerDagRunOperator(task_id="announce", trigger_dag_id="announces")
with DAG("nicknamed", schedule="@daily", start_date=pendulum.datetime(2090, 1, 1, tz="America/New_York")):
    work()
with DAG(
    "either",
    schedule=DatasetOrTimeSchedule(
        timetable=CronTriggerTimetable("0 1 * * TUE-SUN", timezone="Europe/Rome"), datasets=[Dataset("orders")]
    ),
    start_date=pendulum.datetime(2090, 1, 1),
):
    work()
