"""Installs dbml with nothing pinned, outside the checkout, and uses it as a newcomer would: `make fresh-install`.

It installs the last commit, once from its wheel and once from a git URL. The log and the devices are simulated.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pyarrow import parquet

from dbml.simulation.history import Simulation
from dbml.simulation.telemetry import Telemetry
from tests.support.webhooks import webhook

ROOT = Path(__file__).parents[1]
PYTHON = (ROOT / ".python-version").read_text().strip()
EXTRAS = "[postgres,web,deep]"
FAMILIES = ("xgboost", "forest", "lstm", "gru", "transformer", "auto")
RISK_FAMILIES = ("xgboost", "forest", "tree")
RISK_KINDS = ("entities", "signals", "incidents", "measures")


def run(*command, cwd, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("DBML_", "PYTHONPATH"))}
    done = subprocess.run(command, cwd=cwd, env=inherited | variables, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout


def count(database, rows):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(f"select count(*) from {rows}").fetchone()[0]


def write_inputs(folder):
    estate, fleet = Simulation(seed=1, chain_count=2, days=25, most_steps=4), Telemetry(entity_count=30, days=50)
    parquet.write_table(estate.events(), folder / "log.parquet")
    for kind in RISK_KINDS:
        parquet.write_table(getattr(fleet, kind)(), folder / f"{kind}.parquet")
    began = datetime.now(UTC) - timedelta(minutes=10)
    rows = [f"orders,1,pull,{began},start", f"orders,1,pull,{began + timedelta(minutes=1)},error"]
    (folder / "stuck.csv").write_text("\n".join(["process,case_id,activity,occurred_at,event_type", *rows]))


def use(program, folder):
    def dbml(*words, **variables):
        print("  dbml", *words, flush=True)
        return run(program, *words, cwd=folder, **variables)

    dbml("demo")
    assert count(folder / "dbml-demo.db", "dbml_predictions where eta_at is not null")

    write_inputs(folder)
    dbml("load", "log.parquet")
    for family in FAMILIES:
        limit = ["--time-limit", "10s"] * (family == "auto")
        assert json.loads(dbml("train", "--model", family, *limit, "--no-next-steps", "--json"))["model_id"], family

    for kind in RISK_KINDS:
        dbml("load", f"{kind}.parquet", "--kind", kind)
    for family in RISK_FAMILIES:
        dbml("risk", "train", "--task", "incident_risk", "--model", family)
    dbml("risk", "score")
    assert count(folder / "dbml.db", "dbml_models where task = 'incident_risk'") == len(RISK_FAMILIES)
    assert count(folder / "dbml.db", "dbml_incident_risk")

    with webhook() as receiver:
        dbml("load", "stuck.csv", "--db", "sqlite:///alerts.db")
        dbml("score", "--db", "sqlite:///alerts.db", DBML_ALERT_URL=receiver.url, no_proxy="127.0.0.1")
        assert receiver.titles() == ["Blocked: orders 1"], receiver.titles()


def main(uv):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run("git", "clone", "--quiet", ROOT, "source", cwd=scratch)
        run(uv, "build", "--quiet", "--wheel", "--python", PYTHON, "--out-dir", ".", "source", cwd=scratch)
        (wheel,) = scratch.glob("*.whl")
        origins = {"wheel": wheel.as_uri(), "git": f"git+{(scratch / 'source').as_uri()}"}
        for origin, address in origins.items():
            print(f"From the {origin} URL:", flush=True)
            folder = scratch / origin
            folder.mkdir()
            apart = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
            requirement = f"dbml-forecast{EXTRAS} @ {address}"
            run(uv, "tool", "install", "--quiet", "--python", PYTHON, requirement, cwd=folder, **apart)
            use(folder / "bin" / "dbml", folder)
    print("Both installs work.")


if __name__ == "__main__":
    main(sys.argv[1])
