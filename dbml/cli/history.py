"""Prints the results of refresh, clean, override and regime."""

from typing import TYPE_CHECKING

from dbml.api.history import Refreshed
from dbml.cli.output import counted, duration, print_table
from dbml.terminal import say

if TYPE_CHECKING:
    from dbml.monitoring.anomalies.overrides import Exclusions, Regime


def print_refresh(refreshed: Refreshed) -> None:
    say(f"Refreshed {counted(refreshed.case_count, 'case')}.")


def print_exclusions(exclusions: Exclusions) -> None:
    if exclusions.cases:
        rows = ([row.process, row.excluded_reason, f"{row.case_count:,}"] for row in exclusions.cases)
        print_table(["process", "left out as", "cases"], rows)
    else:
        say("The statistics leave out no case.")
    for found in exclusions.regimes:
        say(_describe(found))


def print_override(_: None, verdict: str, process: str, case_ids: list[str]) -> None:
    done = {"keep": "Kept", "exclude": "Excluded", "auto": "Left to the rules"}[verdict]
    say(f"{done}: {', '.join(case_ids)}. The statistics of {process} are up to date.")


def print_regime(found: Regime | None, process: str) -> None:
    say(_describe(found) if found else f"The statistics of {process} use its whole history.")


def _describe(found: Regime) -> str:
    sentence = f"The statistics of {found.process} start at {found.started_at:%Y-%m-%d %H:%M} UTC."
    if found.usual_seconds is None:
        return f"{sentence} No run has finished since, so there are none yet."
    comparison = f", {found.factor:.2g} times as long as before" if found.factor else ""
    return f"{sentence} Runs since take about {duration(found.usual_seconds)}{comparison}."
