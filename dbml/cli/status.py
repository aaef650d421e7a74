"""The status command: the board, for people."""

from datetime import datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from dbml.cli.options import AsJson, ConfigFile, DatabaseUrl, open_database
from dbml.cli.output import duration, print_json, print_table, say

if TYPE_CHECKING:
    from dbml.monitoring.board import Board, OpenCase


def status(db: DatabaseUrl = None, config: ConfigFile = None, as_json: AsJson = False) -> None:
    """Show the open cases as of the latest tick, trouble first."""
    from dbml.monitoring.board import read_board

    with open_database(db, config) as database:
        board = read_board(database)
    if as_json:
        print_json(board)
    else:
        print_board(board)


def print_board(board: "Board") -> None:
    if board.scored_at:
        scored_at = board.scored_at.astimezone(ZoneInfo(board.timezone))
        say(f"{len(board.cases):,} open cases at {scored_at:%Y-%m-%d %H:%M} ({board.timezone})")
        if board.cases:
            print_table(
                ["process", "case", "state", "done", "ETA", f"{board.interval_level:.0%} interval", "delay", "why"],
                (_cells(case, scored_at) for case in board.cases),
            )
    for note in board.notes:
        say(note)


def _cells(case: "OpenCase", scored_at: datetime) -> list[str]:
    def clock(moment: datetime | None) -> str:
        if moment is None:
            return "unknown"
        local = moment.astimezone(scored_at.tzinfo)
        return f"{local:%H:%M}" if local.date() == scored_at.date() else f"{local:%b %d %H:%M}"

    return [
        case.process,
        case.case_id,
        case.state,
        "" if case.percent_complete is None else f"{case.percent_complete:.0f}%",
        clock(case.eta_at),
        f"{clock(case.eta_low_at)} to {clock(case.eta_high_at)}" if case.eta_at else "",
        ("+" if (case.delay_seconds or 0) > 0 else "") + duration(case.delay_seconds),
        case.reason,
    ]
