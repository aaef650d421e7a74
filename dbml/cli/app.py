"""The `dbml` command: each method of `dbml.connect()`, with the function that prints its result."""

import gc
import sys
from io import StringIO
from typing import Annotated

import typer

from dbml import Connection
from dbml.api.risk import RiskCommands
from dbml.cli import administration, assess, board, demo, drift, history, models, risk, sources
from dbml.cli.commands import add_command
from dbml.errors import DbmlError
from dbml.terminal import say, warn

app = typer.Typer(
    help="Says when each job chain will finish, how sure that is, and what looks wrong.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # A traceback with local variables could show a password.
    pretty_exceptions_enable=False,
)
add_command(app, Connection.demo, demo.print_demo)
add_command(app, Connection.migrate, administration.print_migration)
add_command(app, Connection.load, sources.print_report)
add_command(app, Connection.attach, sources.print_attachment)
add_command(app, Connection.detach, sources.print_detachment)
add_command(app, Connection.refresh, history.print_refresh)
add_command(app, Connection.train, models.print_training)
add_command(app, Connection.score, board.print_tick)
add_command(app, Connection.run)
add_command(app, Connection.backtest, models.print_backtest)
add_command(app, Connection.assess, assess.print_assessment)
add_command(app, Connection.models, models.print_models)
add_command(app, Connection.drift, drift.print_drift, lambda report: report.failure)
add_command(app, Connection.retrain, drift.print_retrainings, lambda retraining: retraining.outcome == "failed")
add_command(app, Connection.status, board.print_status)
add_command(app, Connection.serve)
add_command(app, Connection.superset, administration.print_export)
add_command(app, Connection.clean, history.print_exclusions)
add_command(app, Connection.override, history.print_override)
add_command(app, Connection.regime, history.print_regime)
add_command(app, Connection.install_job, administration.print_job)
add_command(app, Connection.doctor, administration.print_checks, lambda check: check.verdict == "problem")
add_command(app, Connection.uninstall, administration.print_removal)

risk_app = typer.Typer(help=RiskCommands.__doc__, no_args_is_help=True, rich_markup_mode=None)
add_command(risk_app, RiskCommands.train, risk.print_trainings)
add_command(risk_app, RiskCommands.threshold, lambda threshold: say(threshold.message))
add_command(risk_app, RiskCommands.score, risk.print_scorings)
add_command(risk_app, RiskCommands.backtest, risk.print_backtest)
add_command(risk_app, RiskCommands.groups, risk.print_groups)
app.add_typer(risk_app, name="risk")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        say(f"dbml {version('dbml-forecast')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Holds the options that come before a command."""


def main() -> None:
    # Imports leave no garbage, yet looking for it, as they load and again at exit, is much of this command's time.
    if is_brief := sys.argv[1:2] == ["status"]:
        gc.disable()
    try:
        sys.exit(app(standalone_mode=False))
    except (typer.TyperException, DbmlError, OSError) as error:
        # A mistyped command can put a URL where any message would repeat it.
        from dbml.database.urls import hide_passwords

        usage = StringIO()
        if hasattr(error, "show"):
            error.show(usage)
        warn(hide_passwords(usage.getvalue().rstrip() or str(error)))
        sys.exit(getattr(error, "exit_code", 1))
    finally:
        if is_brief:
            gc.freeze()
            gc.enable()
