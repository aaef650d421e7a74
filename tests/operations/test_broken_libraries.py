"""A library that cannot be imported is named, and stops only what needs it."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

from dbml.operations.doctor import doctor
from tests.operations.test_scheduler import wait_until
from tests.support.logs import at, event, load, run, select
from tests.support.training import on_one_database
from tests.support.webhooks import webhook

BROKEN = "raise ImportError('cannot import name PassiveAggressiveClassifier')"


@on_one_database
def test_doctor_names_a_library_that_cannot_be_imported_and_the_fix(database, tmp_path, monkeypatch):
    (tmp_path / "skl2onnx.py").write_text(BROKEN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "skl2onnx", raising=False)

    (problem,) = (check.message for check in doctor(database) if check.verdict == "problem")

    assert "needs skl2onnx, which cannot be imported (cannot import name Passive" in problem
    assert "pip install" in problem


@on_one_database
def test_the_scheduler_ticks_and_alerts_while_training_cannot_be_imported(database, tmp_path):
    for library in ("skl2onnx", "xgboost", "sklearn"):
        (tmp_path / f"{library}.py").write_text(BROKEN)
    now = (datetime.now(UTC) - at(0)) // timedelta(minutes=1)
    history = [row for n in range(1, 61) for row in run(n, now - 60 * n, {"a": 20 + n % 7})]
    load(database, [*history, event("open", now - 1, "start", "a")])
    command, log = [sys.executable, "-m", "dbml", "run", "--every", "2s", "--db", str(database.url)], tmp_path / "log"

    with webhook() as receiver, log.open("w") as errors:
        variables = os.environ | {"PYTHONPATH": str(tmp_path), "DBML_ALERT_URL": receiver.url, "no_proxy": "127.0.0.1"}
        with subprocess.Popen(command, stderr=errors, cwd=tmp_path, env=variables) as process:
            try:
                wait_until(lambda: "Job failed: dbml job train" in receiver.titles() and "Scored" in log.read_text())
            finally:
                process.terminate()

    assert process.returncode == 0
    failures = dict(select(database, "select job, last_error from dbml_health where is_failing = 1"))
    assert "PassiveAggressive" in failures["train"]
    assert "score" not in failures
    assert "train failed" in log.read_text()
