"""The command that lists, compares, promotes and rolls back models."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dbml.cli.options import AsJson, ConfigFile, DatabaseUrl, open_database
from dbml.cli.output import duration, print_json, print_table, say
from dbml.cli.training import print_errors
from dbml.errors import DbmlError

if TYPE_CHECKING:
    from dbml.models.comparison import Standing
    from dbml.models.management import Change, StoredModel


def models(
    action: Annotated[
        Literal["list", "compare", "promote", "rollback"],
        typer.Argument(metavar="[ACTION]", help="list, compare, promote or rollback."),
    ] = "list",
    ids: Annotated[
        list[int] | None,
        typer.Argument(metavar="[ID]...", min=0, help="The models to compare, or the one to promote (0: statistics)."),
    ] = None,
    task: Annotated[
        Literal["remaining_time", "incident_risk", "step_failure", "next_step"],
        typer.Option(help="Whose promotion to undo, or whose model to take out of use with `promote 0`."),
    ] = "remaining_time",
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """List the stored models, compare them on recent cases, promote one, or undo the last promotion.

    Examples: dbml models; dbml models compare 3 4; dbml models promote 4; dbml models rollback
    """
    ids = ids or []
    if action == "promote" and len(ids) != 1:
        raise DbmlError("Name one model to promote, as in `dbml models promote 4`.")
    if action in {"list", "rollback"} and ids:
        raise DbmlError(f"`dbml models {action}` takes no id. To put one model in use, run `dbml models promote ID`.")

    from dbml.models.comparison import compare
    from dbml.models.management import list_models, promote, roll_back

    with open_database(db, config) as database:
        if action == "list":
            (print_json if as_json else _print_models)(list_models(database))
        elif action == "compare":
            (print_json if as_json else _print_standings)(compare(database, ids))
        else:
            change = promote(database, ids[0] or None, task) if action == "promote" else roll_back(database, task)
            (print_json if as_json else _print_change)(change)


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
    print_errors({f"model {s.model_id} ({s.family}){', in use' if s.is_active else ''}": s.errors for s in standings})


def _print_change(change: Change) -> None:
    without = "statistics" if change.task == "remaining_time" else "no model"
    now, before = (f"model {key}" if key else without for key in (change.model_id, change.previous_model_id))
    if change.task != "remaining_time":
        say(f"From now on, {change.task} uses {now}" + ("." if now == before else f" instead of {before}."))
    elif now == before:
        say(f"Predictions already come from {now}.")
    else:
        say(f"From the next tick, predictions come from {now} instead of {before}.")
