"""The commands that decide which cases count in the statistics: clean, override and regime."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from dbml.cli.options import AsJson, ConfigFile, DatabaseUrl, open_database, read_time
from dbml.cli.output import duration, print_json, print_table, say

if TYPE_CHECKING:
    from dbml.monitoring.anomalies.overrides import Regime

Process = Annotated[str, typer.Argument(metavar="PROCESS", help="The process's name.")]


class Verdict(StrEnum):
    KEEP = "keep"
    EXCLUDE = "exclude"
    AUTO = "auto"


def clean(db: DatabaseUrl = None, config: ConfigFile = None, as_json: AsJson = False) -> None:
    """Look for outliers and lasting changes now, and show what the statistics leave out.

    `dbml train` and `dbml run` do this by themselves.

    Example: dbml clean
    """
    from dbml.history import cleaning
    from dbml.monitoring.anomalies import overrides

    with open_database(db, config) as database:
        cleaning.clean(database)
        exclusions = overrides.read_exclusions(database)
    if as_json:
        print_json(exclusions)
        return
    if exclusions.cases:
        rows = ([row.process, row.excluded_reason, f"{row.case_count:,}"] for row in exclusions.cases)
        print_table(["process", "left out as", "cases"], rows)
    else:
        say("The statistics leave out no case.")
    for found in exclusions.regimes:
        say(_describe(found))


def override(
    verdict: Annotated[Verdict, typer.Argument(metavar="keep|exclude|auto", help="auto takes an override back.")],
    process: Process,
    case_ids: Annotated[list[str], typer.Argument(metavar="CASE_ID...", help="The cases.")],
    db: DatabaseUrl = None,
    config: ConfigFile = None,
) -> None:
    """Keep cases in statistics and training, or out of them, whatever the rules say.

    Example: dbml override keep nightly_orders 2024-03-31
    """
    from dbml.monitoring.anomalies.overrides import override_cases

    with open_database(db, config) as database:
        override_cases(database, process, case_ids, verdict.value)
    done = {Verdict.KEEP: "Kept", Verdict.EXCLUDE: "Excluded", Verdict.AUTO: "Left to the rules"}[verdict]
    say(f"{done}: {', '.join(case_ids)}. The statistics of {process} are up to date.")


def regime(
    process: Process,
    start: Annotated[
        str,
        typer.Argument(
            metavar="TIME|none|auto",
            help="Count the cases from this time on; dismiss the changes found so far; or leave it to detection.",
        ),
    ],
    db: DatabaseUrl = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Say where a process's statistics start, as after a migration that changed its durations.

    Example: dbml regime nightly_orders 2024-03-01
    """
    from dbml.monitoring.anomalies.overrides import override_regime

    with open_database(db, config) as database:
        found = override_regime(
            database, process, "none" if start == "none" else "auto" if start == "auto" else read_time(database, start)
        )
    if as_json:
        print_json(found)
    else:
        say(_describe(found) if found else f"The statistics of {process} use its whole history.")


def _describe(found: Regime) -> str:
    sentence = f"The statistics of {found.process} start at {found.started_at:%Y-%m-%d %H:%M} UTC."
    if found.usual_seconds is None:
        return f"{sentence} No run has finished since, so there are none yet."
    comparison = f", {found.factor:.2g} times as long as before" if found.factor else ""
    return f"{sentence} Runs since take about {duration(found.usual_seconds)}{comparison}."
