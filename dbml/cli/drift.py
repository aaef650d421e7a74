"""The commands that keep models fresh: drift and retrain."""

from typing import TYPE_CHECKING, Annotated

import typer

from dbml.cli.options import AsJson, ConfigFile, DatabaseUrl, open_database, read_time
from dbml.cli.output import figure, print_json, print_table, say

if TYPE_CHECKING:
    from dbml.drift.checking import Report
    from dbml.drift.findings import Finding

TaskName = Annotated[
    str | None,
    typer.Option(
        "--task", metavar="NAME", help="remaining_time, incident_risk, step_failure or next_step. Default: all."
    ),
]
NO_DATA = "There is nothing for such a model to learn from yet. `dbml load` and `dbml attach` bring data in."


def drift(
    task: TaskName = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="Check the week that ended then, and record nothing.")
    ] = None,
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Compare the latest week with those that each model learned from, and say whether training is due.

    It writes to dbml_drift, and trains nothing. Example: dbml drift --task remaining_time
    """
    from dbml.drift.checking import check_drift

    with open_database(db, config) as database:
        reports = check_drift(database, task, read_time(database, as_of) if as_of else None)
    if as_json:
        print_json(reports)
    elif not reports:
        say(NO_DATA)
    else:
        for number, report in enumerate(reports):
            if number:
                say()
            _print_report(report)
    raise typer.Exit(any(report.failure for report in reports))


def retrain(
    task: TaskName = None,
    tune: Annotated[
        bool | None,
        typer.Option("--tune/--no-tune", help="Whether a training searches first. Default: as tune_every says."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Train even if nothing calls for it.")] = False,
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Check each model for drift, then train or tune those that are due. The exit status is 1 if any failed.

    `dbml run` does this by itself. Example, for cron: 0 */6 * * * dbml retrain
    """
    from dbml.drift.retraining import FAILED
    from dbml.drift.retraining import retrain as make_pass

    with open_database(db, config) as database:
        results = make_pass(database, task, tune=tune, force=force)
    if as_json:
        print_json(results)
    elif not results:
        say(NO_DATA)
    else:
        for result in results:
            say(f"{result.task}: {' '.join(filter(None, (result.reason, result.message)))}")
    raise typer.Exit(any(result.outcome == FAILED for result in results))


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
