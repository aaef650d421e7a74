"""Each feature as a command and as a Python call, and how to time either."""

import os
import pkgutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from time import perf_counter

from benchmarks.harness import measure, timed
from dbml.database.connection import Database
from dbml.sources.options import LoadOptions

BACKTEST_MINUTES = 10


@dataclass(frozen=True)
class Feature:
    name: str
    command: Sequence[object]
    function: str
    arguments: Mapping[str, object] = field(default_factory=dict)


def loading(name: str, file: Path, kind: str = "events") -> Feature:
    arguments = {"paths": [file], "options": LoadOptions(kind=kind)}
    return Feature(name, ["load", file, "--kind", kind], "dbml.sources.load:load_files", arguments)


FULL_REFRESH = Feature("full refresh", ["refresh", "--full"], "dbml.history.refresh:refresh", {"full": True})


def learning(cut: datetime) -> list[Feature]:
    """Trained until `cut`, and replayed from there."""
    return [
        Feature("train", ["train", "--no-next-steps", "--until", cut], "dbml.models.training:train", {"until": cut}),
        Feature(
            "backtest",
            ["backtest", "--from", cut, "--every", f"{BACKTEST_MINUTES}m"],
            "dbml.models.backtest:backtest",
            {"start": cut, "every": timedelta(minutes=BACKTEST_MINUTES)},
        ),
        Feature(
            "train next steps",
            ["retrain", "--task", "next_step", "--force"],
            "dbml.structure.training:train_next_steps",
        ),
    ]


def looking(cut: datetime, now: datetime, process: str) -> list[Feature]:
    return [
        Feature("score", ["score", "--as-of", now], "dbml.monitoring.tick:score", {"as_of": now}),
        Feature("status", ["status"], "dbml.monitoring.board:read_board"),
        Feature("models", ["models"], "dbml.models.management:list_models"),
        Feature("clean", ["clean"], "dbml.history.cleaning:clean"),
        Feature("assess", ["assess", "--process", process], "dbml.structure.assessment:assess", {"process": process}),
        Feature("risk train", ["risk", "train", "--until", cut], "dbml.risk.training:train_all", {"until": cut}),
        Feature("risk score", ["risk", "score", "--as-of", now], "dbml.risk.scoring:score", {"as_of": now}),
        Feature("risk backtest", ["risk", "backtest", "--from", cut], "dbml.risk.backtest:backtest", {"start": cut}),
        Feature("drift", ["drift", "--as-of", now], "dbml.drift.checking:check_drift", {"as_of": now}),
    ]


def time_command(url: str, words: Sequence[object]) -> float:
    """With Python's bytecode cached, as after any install."""
    variables = os.environ | {"DBML_URL": url, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-m", "dbml", *map(str, words)]
    done, seconds = timed(subprocess.run, command, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return seconds


def time_call(url: str, feature: Feature, limit_seconds: int) -> tuple[dict[str, float], float]:
    """The seconds of the call in a new process, without its imports, and that process's peak megabytes."""
    measured = measure(_call, url, feature, limit_seconds)
    return measured.result, measured.peak_megabytes


def _call(url: str, feature: Feature, limit_seconds: int) -> dict[str, float]:
    signal.alarm(limit_seconds)
    function, marks = pkgutil.resolve_name(feature.function), {}
    watching = {"progress": lambda *step: marks.setdefault(step, perf_counter())} if feature.name == "load" else {}
    # A server would otherwise go on with the statement of a process that the alarm has ended.
    timeout = timedelta(seconds=limit_seconds) if url.startswith("postgresql") else None
    with Database(url, statement_timeout=timeout) as database:
        seconds = {feature.name: timed(function, database, **feature.arguments, **watching)[1]}
    if watching:
        refreshing = marks["Refreshing", 1] - marks["Refreshing", 0]
        return {"load": seconds["load"] - refreshing, "first refresh": refreshing}
    return seconds
