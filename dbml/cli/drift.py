"""Prints drift checks and retrainings."""

from typing import TYPE_CHECKING

from dbml.cli.output import figure, print_table
from dbml.terminal import say

if TYPE_CHECKING:
    from dbml.drift.checking import Report
    from dbml.drift.findings import Finding
    from dbml.drift.retraining import RetrainingResult

NO_DATA = "There is nothing for such a model to learn from yet. `dbml load` and `dbml attach` bring data in."


def print_drift(reports: list[Report]) -> None:
    if not reports:
        say(NO_DATA)
    for number, report in enumerate(reports):
        if number:
            say()
        _print_report(report)


def print_retrainings(results: list[RetrainingResult]) -> None:
    if not results:
        say(NO_DATA)
    for result in results:
        say(f"{result.task}: {' '.join(filter(None, (result.reason, result.message)))}")


def _print_report(report: Report) -> None:
    from dbml.drift.findings import DISTANCES, DURATION

    title = report.task + (f", model {report.model_id}" if report.model_id else "")
    if report.findings:
        say(
            f"{title}: the week to {report.window_end_at:%Y-%m-%d %H:%M} UTC, "
            f"against the weeks to {report.reference_end_at:%Y-%m-%d}."
        )
        shown = [finding for finding in report.findings if finding.measure != DURATION or finding.is_drifted]
        if shown:
            print_table(
                ("measure", "of", "distance", "noise", "limit", "verdict"),
                ((DISTANCES.get(finding.measure, finding.measure), *_cells(finding)) for finding in shown),
            )
        judged = {finding.process for finding in report.findings if finding.process and finding.noise_limit}
        if steady := judged - {finding.process for finding in shown}:
            say(f"Durations are steady in {len(steady):,} of the {len(judged):,} processes that could be judged.")
    else:
        say(f"{title}: {report.failure or 'nothing was compared.'}")
    say(report.reason + ("" if report.action == "none" else f" `dbml retrain` would {report.action} now."))


def _cells(finding: Finding) -> list[str]:
    figures = (figure(value, ".2f") for value in (finding.distance, finding.noise, finding.noise_limit))
    verdict = "DRIFTED" if finding.is_drifted else "too little history" if finding.noise_limit is None else "steady"
    return [", by ".join(filter(None, (finding.process, finding.feature))), *figures, verdict]
