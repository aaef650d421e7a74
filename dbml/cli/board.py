"""Prints the board, one process, or a what-if, for people. With names of usual length, it fits 100 columns."""

import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple
from zoneinfo import ZoneInfo

from rich.cells import cell_len

from dbml.cli.output import counted, duration
from dbml.schedules.clock import spoken_time
from dbml.terminal import printable, say

if TYPE_CHECKING:
    from dbml.forecast.what_if import WhatIf
    from dbml.monitoring.board import Board, Flag, FlaggedCase, ForecastRun, ForecastStep, LatestTick
    from dbml.monitoring.core import Tick
    from dbml.monitoring.process_view import ProcessView
    from dbml.monitoring.views import Row

SHOWN_CASES, SHOWN_RUNS, SHOWN_STEPS, SHOWN_FLAGS, SHOWN_NAMES = 30, 12, 25, 3, 12
NOTE_WIDTH = 100
LEAST_DELAY_SECONDS = 60


class Line(NamedTuple):
    cells: Sequence[str]
    # Sentences that stand indented under the cells.
    notes: Sequence[str] = ()


def print_tick(tick: Tick) -> None:
    source = f"model {tick.model_id}" if tick.model_id else "statistics"
    say(f"Scored {counted(tick.open_case_count, 'open case')} with {source}. `dbml status` shows the board.")


def print_status(result: Any, process: str | None, what_if: object, all: bool) -> None:
    if what_if:
        print_what_if(result)
    elif process is not None:
        print_process(result, show_all=all)
    else:
        print_board(result, show_all=all)


def print_board(board: Board, *, show_all: bool = False) -> None:
    if board.scored_at:
        now = board.scored_at.astimezone(ZoneInfo(board.timezone))
        states = Counter([case.state for case in board.cases] + [run.state for run in board.runs])
        counts = ", ".join(f"{count:,} {state.replace('_', ' ')}" for state, count in states.items())
        calm = "no run is known, but see below" if board.notes else "no open cases, and nothing due within a day"
        say(f"{now:%a %Y-%m-%d %H:%M} ({board.timezone}): {counts or calm}")
        _print_notes(board)
        outlook = ["ETA", f"{board.interval_level:.0%} range", "deadline", "miss"]
        cases = board.cases if show_all else board.cases[:SHOWN_CASES]
        _print_lines(["process", "case", "state", *outlook], (_case_line(case, now) for case in cases))
        runs = board.runs if show_all else _worth_showing(board)
        _print_lines(["not running", "state", *outlook, "waiting on"], (_run_line(run, now) for run in runs))
        steps = board.steps if show_all else board.steps[:SHOWN_RUNS]
        lines = (Line([step.process, step.activity, step.state, *_outlook(step, now)]) for step in steps)
        _print_lines(["process", "step with a deadline", "state", *outlook], lines)
        hidden = {"open case": len(board.cases) - len(cases), "waiting run": len(board.runs) - len(runs)}
        hidden["step deadline"] = len(board.steps) - len(steps)
        if left_out := " and ".join(counted(count, f"more {what}") for what, count in hidden.items() if count):
            say(f"\n--all lists {left_out}.")
    else:
        _print_notes(board)


def print_process(view: ProcessView, *, show_all: bool = False) -> None:
    if schedule := view.schedule:
        terms = [f"{schedule.calendar} ({schedule.timezone}{', inferred' * (schedule.origin == 'inferred')})"]
        terms += [f"deadline {schedule.deadline}"] * bool(schedule.deadline)
        terms += [f"waits for the file {schedule.waits_for_file}"] * bool(schedule.waits_for_file)
        say(f"{view.process}: {', '.join(terms)}")
    else:
        say(f"{view.process}: no schedule was given, and none shows in its history")
    for heading, own, other in (("Waits for", "process", "depends_on"), ("Is awaited by", "depends_on", "process")):
        if names := [link[other] + _evidence(link) for link in view.dependencies if link[own] == view.process]:
            more = f" and {len(names) - SHOWN_NAMES:,} more" * (len(names) > SHOWN_NAMES)
            _print_note(f"{heading}: {', '.join(names[:SHOWN_NAMES])}{more}", indent="")
    if view.usual_seconds is not None:
        say(f"Usually takes {duration(view.usual_seconds)} on a typical day")
    if view.outcomes:
        outcomes = ", ".join(f"{count} {outcome.replace('_', ' ')}" for outcome, count in view.outcomes.items())
        say(f"Last {sum(view.outcomes.values())} scheduled runs: {outcomes}")
    _print_notes(view)
    if view.scored_at is None:
        return
    now = view.scored_at.astimezone(ZoneInfo(view.timezone))
    if not view.runs:
        say(f"At {now:%Y-%m-%d %H:%M} ({view.timezone}) it had no run open or due within a day.")
        return

    def line(run: ForecastRun, case_key: int | None) -> Line:
        start = spoken_time(run.expected_start_at, now)
        flags = _flag_notes([flag for flag in view.flags if flag.case_key == case_key])
        case = f"case {run.case_id}: " * bool(run.case_id)
        due = _time_if_any(run.scheduled_at, now)
        return Line([run.process, run.state, due, start, *_outlook(run, now)], [case + run.reason, *flags])

    say()
    _print_note(f"At {now:%a %Y-%m-%d %H:%M} ({view.timezone}): {_verdict(view.runs[0], now)}", indent="")
    headers = ["state", "due", "start", "ETA", f"{view.interval_level:.0%} range", "deadline", "miss"]
    _print_lines(["critical path", *headers], (line(run, run.case_key) for run in view.critical_path))
    _print_lines(["its other runs", *headers], (line(run, run.case_key) for run in view.runs[1 : SHOWN_FLAGS + 1]))
    _print_steps(view, now, show_all=show_all)


def _print_steps(view: ProcessView, now: datetime, *, show_all: bool) -> None:
    """A table for each run that has any. A long one keeps the steps that matter most."""
    runs = [list(steps) for _, steps in groupby(view.steps, attrgetter("run_number"))]
    shown_count = 0
    for steps in runs if show_all else runs[:SHOWN_FLAGS]:
        ranked = sorted(steps, key=lambda step: (not step.deadline_at, step.state == "waiting", not step.is_critical))
        kept = set(ranked if show_all else ranked[:SHOWN_STEPS])
        run = steps[0].case_id or f"the run due {spoken_time(steps[0].scheduled_at, now)}"
        headers = ["state", "runs", "start", "ETA", f"{view.interval_level:.0%} range", "deadline", "miss"]
        _print_lines([f"steps of {_flat(run)}", *headers], (_step_line(step, now) for step in steps if step in kept))
        shown_count += len(kept)
    if any(step.is_critical for step in view.steps):
        say("\n* is on the critical path.")
    if shown_count < len(view.steps):
        say(f"--all lists {counted(len(view.steps) - shown_count, 'more step')}.")


def _step_line(step: ForecastStep, now: datetime) -> Line:
    chance = "" if step.run_probability is None or step.state == "running" else f"{step.run_probability:.0%}"
    name = f"{'*' if step.is_critical else ' '} {step.activity}"
    return Line([name, step.state, chance, _time_if_any(step.expected_start_at, now), *_outlook(step, now)])


def _evidence(link: Row) -> str:
    return f" (learned from {counted(int(link['support']), 'run')})" if link["origin"] == "learned" else ""


def print_what_if(result: WhatIf) -> None:
    now = result.scored_at.astimezone(ZoneInfo(result.timezone))
    say(f"At {now:%a %Y-%m-%d %H:%M} ({result.timezone}), if {' and '.join(result.suppositions)}:")
    named = [(effect.process, effect) for effect in result.effects]
    named += [(f"{step.process}/{step.activity}", step) for step in result.step_effects]
    lines = [
        Line(
            [
                name,
                effect.state,
                spoken_time(effect.eta_at, now),
                spoken_time(effect.new_eta_at, now),
                _time_if_any(effect.deadline_at, now),
                _miss(effect.miss_probability, effect.deadline_at, now),
                _miss(effect.new_miss_probability, effect.deadline_at, now),
            ]
        )
        for name, effect in named
    ]
    _print_lines(["process", "state", "ETA", "ETA then", "deadline", "miss", "miss then"], lines)
    if not lines:
        say("That process does not wait behind it, so its forecast would not change.")


def _print_notes(tick: LatestTick) -> None:
    """They come before the runs, which they may make wrong."""
    for note in tick.notes:
        say(f"! {note}")


def _worth_showing(board: Board) -> list[ForecastRun]:
    """All that are held up or in trouble; then, while there is room, the first run of other processes."""
    shown: list[ForecastRun] = []
    processes = {case.process for case in board.cases}
    for run in board.runs:
        if run.standing != "waiting" or (run.process not in processes and len(shown) < SHOWN_RUNS):
            shown.append(run)
        processes.add(run.process)
    return shown[: 4 * SHOWN_RUNS]


def _case_line(case: FlaggedCase, now: datetime) -> Line:
    done = "" if case.percent_complete is None else f" {case.percent_complete:.0f}%"
    delay = case.delay_seconds or 0
    lateness = f"{duration(abs(delay))} {'later' if delay > 0 else 'earlier'} than usual; "
    reason = lateness * (abs(delay) >= LEAST_DELAY_SECONDS) + case.reason
    return Line(
        [case.process, case.case_id, case.state + done, *_outlook(case, now)], [reason, *_flag_notes(case.flags)]
    )


def _run_line(run: ForecastRun, now: datetime) -> Line:
    waiting_on = run.waiting_on or (f"due {spoken_time(run.scheduled_at, now)}" if run.scheduled_at else "")
    is_unusual = run.eta_at is None or run.state not in {"waiting", "blocked_upstream"}
    return Line(
        [run.process, run.state, *_outlook(run, now), run.waiting_on_process or waiting_on], [run.reason] * is_unusual
    )


def _outlook(run: FlaggedCase | ForecastRun | ForecastStep, now: datetime) -> list[str]:
    day = (run.eta_at or now).astimezone(now.tzinfo)
    return [
        spoken_time(run.eta_at, now),
        f"{spoken_time(run.eta_low_at, day)}-{spoken_time(run.eta_high_at, day)}" if run.eta_at else "",
        _time_if_any(run.deadline_at, now),
        _miss(run.miss_probability, run.deadline_at, now),
    ]


def _time_if_any(moment: datetime | None, now: datetime) -> str:
    return spoken_time(moment, now) if moment else ""


def _verdict(run: ForecastRun, now: datetime) -> str:
    verdict = f"ETA {spoken_time(run.eta_at, now)}"
    if run.slack_seconds is not None:
        verdict += (
            f", {duration(abs(run.slack_seconds))} {'before' if run.slack_seconds >= 0 else 'after'} its deadline"
        )
    return verdict + (f", waiting on {run.waiting_on}." if run.waiting_on else ".")


def _miss(probability: float | None, deadline_at: datetime | None, now: datetime) -> str:
    """Until the deadline has passed, sampling cannot show that anything is certain."""
    if deadline_at and deadline_at < now:
        return "late"
    if probability is None:
        return ""
    return {"0%": "<1%", "100%": ">99%"}.get(text := f"{probability:.0%}", text)


def _flag_notes(flags: Sequence[Flag]) -> list[str]:
    more = [f"! {len(flags) - SHOWN_FLAGS:,} more flags, in dbml_anomalies"] * (len(flags) > SHOWN_FLAGS)
    return [f"! {flag.reason}" for flag in flags[:SHOWN_FLAGS]] + more


def _print_lines(headers: Sequence[str], lines: Iterable[Line]) -> None:
    """A table whose rows may have notes under them. A column with nothing in it is left out."""
    body = [Line([_flat(cell) for cell in line.cells], line.notes) for line in lines]
    if not body:
        return
    used = [index for index in range(len(headers)) if any(line.cells[index] for line in body)]
    widths = [max(cell_len(line.cells[index]) for line in (Line(headers), *body)) for index in range(len(headers))]
    say()
    for line in (Line(headers), Line(["-" * width for width in widths]), *body):
        say("  ".join(line.cells[i] + " " * (widths[i] - cell_len(line.cells[i])) for i in used).rstrip())
        for note in line.notes:
            _print_note(note, indent="    ")


def _print_note(note: str, indent: str) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else NOTE_WIDTH
    say(
        textwrap.fill(
            _flat(note), width, initial_indent=indent, subsequent_indent=indent + "  ", break_on_hyphens=False
        )
    )


def _flat(text: str) -> str:
    return printable(text).replace("\n", " ")
