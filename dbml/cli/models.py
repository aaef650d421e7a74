"""Prints trainings, backtests and stored models."""

from typing import TYPE_CHECKING, Any

from dbml.cli.output import counted, duration, figure, print_table
from dbml.terminal import say

if TYPE_CHECKING:
    from dbml.api.backtests import Backtested
    from dbml.api.trainings import Trained
    from dbml.models.comparison import Standing
    from dbml.models.management import Promotion, StoredModel
    from dbml.models.replay import Errors
    from dbml.models.search import Search
    from dbml.monitoring.replay.ticks import Replay


def print_training(training: Trained) -> None:
    if training.search:
        _print_search(training.search)
    say(training.message)
    if training.validation:
        _print_errors({"recent cases, held out": training.validation})
    if training.next_steps:
        say(training.next_steps.message)


def print_backtest(result: Backtested, report: str | None) -> None:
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
        _print_errors(result.processes | overall | others)
    if report:
        say(f"The report is in {report}.")
    if result.replay:
        _print_replay(result.replay)


def _print_replay(replay: Replay) -> None:
    say(f"\nReplayed {counted(replay.tick_count, 'tick')}.")
    for note in replay.notes:
        say(note)
    if not replay.alerts:
        return
    first = replay.alerts[0]
    if first.deadline_count:
        say(f"Of {counted(first.deadline_count, 'deadline')}, {first.miss_count:,} went unmet. No alert was sent.")
    else:
        say("No deadline fell in this period, so there is no miss to catch. No alert was sent.")
    print_table(
        ["alert_probability", "pages", "per week", "misses caught", "median lead", "least lead", "false calls"],
        (
            [
                f"{paging.alert_probability:g}{' (in use)' * paging.is_in_use}",
                f"{paging.page_count:,}",
                figure(paging.pages_per_week, ".1f"),
                f"{paging.caught_count:,} of {paging.miss_count:,}",
                duration(paging.median_lead_seconds),
                duration(paging.least_lead_seconds),
                f"{paging.false_call_count:,}",
            ]
            for paging in replay.alerts
        ),
    )


def print_models(result: Any, action: str) -> None:
    (_print_models if action == "list" else _print_standings if action == "compare" else _print_change)(result)


def _print_models(stored: list[StoredModel]) -> None:
    if not stored:
        say("There are no models yet, so predictions come from statistics. Run `dbml train`.")
        return
    print_table(
        ["id", "task", "family", "status", "trained (UTC)", "cases", "on validation"],
        (
            [
                model.model_id,
                model.task,
                model.family,
                model.status,
                f"{model.created_at:%Y-%m-%d %H:%M}",
                f"{model.trained_case_count:,}",
                _summary(model),
            ]
            for model in stored
        ),
    )
    say()
    say(f"Model {stored[-1].model_id}: {stored[-1].reason}")
    if sum(model.mae_seconds is not None for model in stored) > 1:
        say("Each error is from that model's own training. `dbml models compare` measures them on the same cases.")


def _summary(model: StoredModel) -> str | None:
    if model.mae_seconds is None:
        return model.summary
    error, plain_error = (duration(value, digits=2) for value in (model.mae_seconds, model.statistics_mae_seconds))
    return f"mean error {error} (statistics alone: {plain_error}), {model.coverage:.1%} in interval"


def _print_standings(standings: list[Standing]) -> None:
    say("On the latest finished cases that none of them was fitted to, best first:")
    _print_errors({f"model {s.model_id} ({s.family}){', in use' if s.is_active else ''}": s.errors for s in standings})


def _print_change(change: Promotion) -> None:
    without = "statistics" if change.task == "remaining_time" else "no model"
    now, before = (f"model {key}" if key else without for key in (change.model_id, change.previous_model_id))
    if change.task != "remaining_time":
        say(f"From now on, {change.task} uses {now}" + ("." if now == before else f" instead of {before}."))
    elif now == before:
        say(f"Predictions already come from {now}.")
    else:
        say(f"From the next tick, predictions come from {now} instead of {before}.")


def _print_search(search: Search) -> None:
    by_name: dict[str, list[float]] = {}
    for attempt in search.attempts:
        by_name.setdefault(attempt.settings.name, []).append(attempt.mae_seconds)
    print_table(
        ["searched", "tries", "first error", "best error"],
        ([name, len(errors), duration(errors[0], 2), duration(min(errors), 2)] for name, errors in by_name.items()),
    )
    say()


def _print_errors(rows: dict[str, Errors]) -> None:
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
