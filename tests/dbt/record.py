"""Runs real dbt on the project beside this file, and keeps what the tests need of its artefacts.

`make dbt` runs it. Usage tracking is off, and nothing leaves the machine.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT, RECORDINGS = Path(__file__).parent / "project", Path(__file__).parent / "recordings"
QUIET = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_VERSION_CHECK": "false"}
# The folders sort in another order than they ran.
INVOCATIONS = {
    "whole": ("build", {}),
    "with_error": ("build", {"REVENUE_COLUMN": "missing"}),
    "retry": ("retry", {}),
    "selection": ("run --select orders", {}),
    "compile": ("compile", {}),
}
KEPT_ARGUMENTS = ("which", "invocation_command", "select", "exclude", "resource_types", "full_refresh", "empty")


def start(program, command, folder, environment):
    return subprocess.Popen([program, *command.split()], cwd=folder, env=os.environ | QUIET | environment)


def record(dbt):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(PROJECT, folder, dirs_exist_ok=True)
        for name, (command, environment) in INVOCATIONS.items():
            start(dbt, command, folder, environment).wait()
            keep(Path(folder, "target"), name)


def keep(target, name):
    """Without the macros, and the paths of this machine."""
    results, manifest = (json.loads((target / f"{kind}.json").read_text()) for kind in ("run_results", "manifest"))
    results["args"] = {key: value for key, value in results["args"].items() if key in KEPT_ARGUMENTS}
    manifest["metadata"].pop("user_id", None)
    nodes = {key: {"depends_on": node["depends_on"]} for key, node in manifest["nodes"].items()}
    (RECORDINGS / name).mkdir(parents=True, exist_ok=True)
    (RECORDINGS / name / "run_results.json").write_text(json.dumps(results) + "\n")
    graph = {"metadata": manifest["metadata"], "nodes": nodes, "parent_map": manifest["parent_map"]}
    (RECORDINGS / "manifest.json").write_text(json.dumps(graph) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]).absolute())
