"""Prints the results of the `dbml risk` commands."""

from typing import TYPE_CHECKING

from dbml.cli.output import figure, print_table
from dbml.terminal import say

if TYPE_CHECKING:
    from dbml.risk.backtest import RiskBacktest
    from dbml.risk.groups import GroupRate
    from dbml.risk.scoring import Scoring
    from dbml.risk.training import RiskTraining
    from dbml.risk.validation import RiskFigures


def print_trainings(trainings: list[RiskTraining]) -> None:
    for training in trainings:
        say(training.message)
        if training.validation:
            say(f"It relies most on {', '.join(training.top_features)}.")
            _print_figures(training.validation)


def print_scorings(scorings: list[Scoring]) -> None:
    for scoring in scorings:
        _print_scoring(scoring)


def print_backtest(result: RiskBacktest) -> None:
    say(f"Model {result.model_id} ({result.task.replace('_', ' ')}) scored {result.moment_count:,} moments.")
    if result.seen_count:
        say(
            f"{result.seen_count:,} are left out of the figures, since it was trained until "
            f"{result.trained_until:%Y-%m-%d %H:%M} UTC. To judge those, train with --until."
        )
    if result.figures:
        _print_figures(result.figures)


def print_groups(rates: list[GroupRate]) -> None:
    print_table(
        ["group", "entities", "entity days", "incidents", "per 1,000 days", "95% from", "to"],
        [
            [
                *(rate.group_name, f"{rate.entity_count:,}", f"{rate.entity_days:,.0f}", f"{rate.incident_count:,}"),
                *(figure(value, ".3g") for value in (rate.incidents_per_1000_days, rate.rate_low, rate.rate_high)),
            ]
            for rate in rates
        ],
    )


def _print_scoring(scoring: Scoring) -> None:
    is_entities = scoring.task == "incident_risk"
    say(
        f"Model {scoring.model_id} scored {scoring.subject_count:,} {'entities' if is_entities else 'steps and runs'}: "
        f"{scoring.flagged_count:,} flagged, {scoring.silent_count:,} silent, {scoring.alert_count:,} new alerts."
    )
    if scoring.expired_count:
        say("Even the newest measure is older than the horizon, so these risks are of the past, and raise no alert.")
    print_table(
        [*(["entity"] if is_entities else ["process", "step"]), "probability", "flagged", "likeliest kind"],
        [
            [
                *([risk.subject] if is_entities else [risk.process, risk.subject or "(whole run)"]),
                f"{risk.probability:.1%}",
                "yes" if risk.is_flagged else "",
                f"{risk.kind} ({risk.kind_probability:.0%})",
            ]
            for risk in scoring.highest
        ],
    )


def _print_figures(found: RiskFigures) -> None:
    shares = found.average_precision, found.precision, found.recall, found.kind_precision
    counts = f"{found.moment_count:,}", f"{found.positive_count:,}"
    print_table(
        ["moments", "positive", "Brier score", "average precision", "precision", "recall", "precision of kinds"],
        [[*counts, f"{found.brier:.3g}", *(figure(share, ".1%") for share in shares)]],
    )
