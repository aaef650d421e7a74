"""The `dbml risk` commands: which entity will have an incident, and which step will fail in its next run."""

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
from dbml.cli.output import figure, print_json, print_table, say
from dbml.times import parse_duration

if TYPE_CHECKING:
    from dbml.risk.scoring import Scoring
    from dbml.risk.validation import Figures

app = typer.Typer(
    help="Which entity will have an incident, and which step will fail in its next run.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Task = Annotated[str | None, typer.Option("--task", metavar="TASK", help="incident_risk or step_failure.")]


@app.command()
def train(
    until: Until = None,
    horizon: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How far ahead an incident counts. At first: 36h.")
    ] = None,
    precision: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The share of flags that should be right. At first: 0.9.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="xgboost, forest or tree. At first: xgboost.")
    ] = None,
    report: ReportFile = None,
    task: Task = None,
    dask: DaskAddress = None,
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Fit, check and promote the risk models: for incidents if there are measures, and for steps if there are runs.

    An option that is left out stays as the model in use has it.

    Example: dbml risk train --horizon 36h --precision 0.9 --report risk.html
    """
    from dbml.cluster.shares import on_cluster
    from dbml.risk.training import train_all

    with open_database(db, config) as database, on_cluster(database, dask):
        trainings = train_all(
            database,
            read_time(database, until) if until else None,
            tasks=[task] if task else None,
            report=report,
            horizon=None if horizon is None else parse_duration(horizon),
            precision=precision,
            family=model,
        )
    if as_json:
        print_json(trainings)
        return
    for training in trainings:
        say(training.message)
        if training.validation:
            say(f"It relies most on {', '.join(training.top_features)}.")
            _print_figures(training.validation)


@app.command()
def threshold(
    precision: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The share of flags that should be right.")
    ] = None,
    task: Task = None,
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Show the threshold for flags, or choose it for another precision. It takes effect at once, with no training.

    Example: dbml risk threshold --precision 0.8
    """
    from dbml.risk.thresholds import set_threshold

    with open_database(db, config) as database:
        choice = set_threshold(database, task, precision)
    if as_json:
        print_json(choice)
    else:
        say(choice.message)


@app.command()
def score(
    as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="Score as of this time, and raise no alert. Default: now.")
    ] = None,
    dask: DaskAddress = None,
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Write dbml_incident_risk and dbml_failure_risk, and raise alerts. `dbml run` does this every five minutes.

    Example: dbml risk score
    """
    from dbml.cluster.shares import on_cluster
    from dbml.risk.scoring import score as score_risks

    with open_database(db, config) as database, on_cluster(database, dask):
        scorings = score_risks(database, read_time(database, as_of) if as_of else None)
    if as_json:
        print_json(scorings)
        return
    for scoring in scorings:
        _print_scoring(scoring)


@app.command()
def backtest(
    start: ReplayStart,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Where it ends. Default: now.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write every score here.")] = None,
    task: Task = None,
    dask: DaskAddress = None,
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Score each entity at each of its measure times, or each step after each of its runs. No result table changes.

    Example: dbml risk backtest --from 2024-06-01 --out risk.csv
    """
    from dbml.cluster.shares import on_cluster
    from dbml.risk.backtest import backtest as replay

    with open_database(db, config) as database, on_cluster(database, dask):
        until = read_time(database, end) if end else None
        result = replay(database, read_time(database, start), until, out=out, task=task)
    if as_json:
        print_json(result)
        return
    say(f"Model {result.model_id} ({result.task.replace('_', ' ')}) scored {result.moment_count:,} moments.")
    if result.seen_count:
        say(
            f"{result.seen_count:,} are left out of the figures, since it was trained until "
            f"{result.trained_until:%Y-%m-%d %H:%M} UTC. To judge those, train with --until."
        )
    if result.figures:
        _print_figures(result.figures)


@app.command()
def groups(
    control: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Start with this share of entities as the control group.")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="ATTRIBUTE", help="Balance the groups on this too. May be repeated.")
    ] = None,
    stop: Annotated[bool, typer.Option("--stop", help="Print the comparison a last time, and end the groups.")] = False,
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Compare the incidents of a target group, which raises alerts, with a control group, which raises none.

    Examples: dbml risk groups --control 0.2 --by model; dbml risk groups
    """
    from dbml.risk.groups import compare_groups, start_groups

    if (by and control is None) or (stop and control is not None):
        raise typer.BadParameter("--by needs --control, and --stop goes alone.")
    with open_database(db, config) as database:
        if control is not None:
            start_groups(database, control, by or [])
        rates = compare_groups(database, stop=stop)
    if as_json:
        print_json(rates)
        return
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


def _print_figures(found: Figures) -> None:
    shares = found.average_precision, found.precision, found.recall, found.kind_precision
    counts = f"{found.moment_count:,}", f"{found.positive_count:,}"
    print_table(
        ["moments", "positive", "Brier score", "average precision", "precision", "recall", "precision of kinds"],
        [[*counts, f"{found.brier:.3g}", *(figure(share, ".1%") for share in shares)]],
    )
