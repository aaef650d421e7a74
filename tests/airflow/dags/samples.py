"""DAGs that retry, fail, map and wait. Airflow 2 and 3 run this file, in an environment of their own."""

import time
from datetime import datetime, timedelta

try:
    from airflow.sdk import DAG, Asset, PokeReturnValue, task
except ImportError:
    from airflow import DAG
    from airflow.datasets import Dataset as Asset
    from airflow.decorators import task
    from airflow.sensors.base import PokeReturnValue

# Far enough ahead that only the recorder starts a run.
LATER = datetime(2090, 1, 1)
ORDERS = Asset("orders")


@task(retries=1, retry_delay=timedelta(seconds=3))
def flaky(ti=None):
    time.sleep(2)
    if ti.try_number == 1:
        raise RuntimeError("the first try fails")


@task
def broken_until_cleared(ti=None):
    time.sleep(1)
    if ti.try_number == 1:
        raise RuntimeError("the first try fails, and there is no retry")


@task
def broken():
    raise RuntimeError("every try fails")


@task
def work(part=None):
    time.sleep(1)


# Poked again too soon, a sensor is failed by the scheduler of a busy machine.
@task.sensor(mode="reschedule", poke_interval=20)
def wait(run_id=None):
    from pathlib import Path

    marker = Path(__file__).with_name(f"{run_id}.poked")
    was_poked = marker.exists()
    marker.touch()
    return PokeReturnValue(is_done=was_poked)


with DAG("retries", schedule=None):
    flaky()
with DAG("fails", schedule=None):
    broken() >> work()
with DAG("maps", schedule=None):
    work.expand(part=[1, 2])
with DAG("waits", schedule=None):
    wait()
with DAG("cleared", schedule=None):
    broken_until_cleared()
with DAG("nightly", schedule="30 2 * * *", start_date=LATER):
    work.override(outlets=[ORDERS])()
with DAG("often", schedule=timedelta(minutes=90), start_date=LATER):
    work()
with DAG("daily", schedule=timedelta(days=1), start_date=LATER):
    work()
with DAG("reports", schedule=[ORDERS], start_date=LATER):
    work()
