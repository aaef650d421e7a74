"""The commands that fit a model and try it on the past: train and backtest."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dbml.cli.options import (
    AsJson,
    ConfigFile,
    DaskAddress,
    DatabaseUrl,
    ReplayStart,
    ReportFile,
    Until,
    open_database,
    read_time,
)
from dbml.cli.output import duration, print_json, print_table, say
from dbml.times import parse_duration

if TYPE_CHECKING:
    from dbml.models.replay import Errors
    from dbml.models.search import Search


def train(
    model: Annotated[
        str,
        typer.Option(metavar="NAME", help="xgboost, forest, lstm, gru, transformer, or auto to search among them."),
    ] = "xgboost",
    time_limit: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="How long auto may search, before its final fit. Default: 2m."),
    ] = None,
    until: Until = None,
    dask: DaskAddress = None,
    next_steps: Annotated[bool, typer.Option(help="Also fit and assess the next-step model.")] = True,
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Fit a remaining-time model, export it to ONNX, check it, and promote it if it does best on recent cases.

    Examples: dbml train --until 2024-06-01; dbml train --model auto --time-limit 5m
    """
    from dbml.cluster.shares import on_cluster
    from dbml.models.training import train as train_model
    from dbml.structure.counts import count_traces
    from dbml.structure.training import training_alongside

    with open_database(db, config) as database, on_cluster(database, dask):
        known_until = read_time(database, until) if until else None
        limit = None if time_limit is None else parse_duration(time_limit)
        with training_alongside(database, known_until) if next_steps else nullcontext() as finish_next_steps:
            training = train_model(database, known_until, model=model, time_limit=limit)
            steps = None
            if finish_next_steps:
                count_traces(database)
                steps = finish_next_steps()
    if as_json:
        print_json({**vars(training), "next_steps": steps})
        return
    if training.search:
        _print_search(training.search)
    say(training.message)
    if training.validation:
        print_errors({"recent cases, held out": training.validation})
    if steps:
        say(steps.message)


def backtest(
    start: ReplayStart,
    every: Annotated[
        str, typer.Option(metavar="DURATION|event", help="Score at each multiple of this, or each event.")
    ],
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Where it ends. Default: the last row.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write every prediction here.")] = None,
    report: ReportFile = None,
    model_ids: Annotated[
        list[int] | None,
        typer.Option("--model", metavar="ID", min=1, help="Replay this model, not the one in use. Repeat to compare."),
    ] = None,
    dask: DaskAddress = None,
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Replay history with the current model, beside the baselines. No result table changes.

    Example: dbml backtest --from 2024-06-01 --every 1m --out predictions.csv --report report.html
    """
    from dbml.cluster.shares import on_cluster
    from dbml.models.backtest import backtest as replay_history

    with open_database(db, config) as database, on_cluster(database, dask):
        result = replay_history(
            database,
            read_time(database, start),
            read_time(database, end) if end else None,
            every="event" if every == "event" else parse_duration(every),
            out=out,
            report=report,
            model_ids=model_ids or (),
        )
    if as_json:
        print_json(result)
        return
    say(f"Replayed model {result.model_id}." if result.model_id else "No model is in use, so statistics were replayed.")
    if result.skipped_case_count:
        say(
            f"Skipped {result.skipped_case_count:,} cases that it was trained on. `dbml train --until` holds cases out."
        )
    if result.overall is None:
        say("No replayed case has finished, so there is no error to measure.")
    else:
        overall = {"(all)": result.overall} if len(result.processes) > 1 else {}
        others = {f"(all, by model {key})": errors for key, errors in result.other_models.items()}
        print_errors(result.processes | overall | others)
    if report:
        say(f"The report is in {report}.")


def _print_search(search: Search) -> None:
    by_name: dict[str, list[float]] = {}
    for attempt in search.attempts:
        by_name.setdefault(attempt.recipe.name, []).append(attempt.mae_seconds)
    print_table(
        ["searched", "tries", "first error", "best error"],
        ([name, len(errors), duration(errors[0], 2), duration(min(errors), 2)] for name, errors in by_name.items()),
    )
    say()


def print_errors(rows: dict[str, Errors]) -> None:
    print_table(
        ["", "cases", "predictions", "mean error", "statistics alone", "last ten runs", "in interval"],
        (
            [
                name,
                f"{errors.case_count:,}",
                f"{errors.prediction_count:,}",
                duration(errors.mae_seconds, digits=2),
                duration(errors.statistics_mae_seconds, digits=2),
                duration(errors.baseline_mae_seconds, digits=2),
                f"{errors.coverage:.1%}",
            ]
            for name, errors in rows.items()
        ),
    )
