"""Gives each sampled run its state, and names what holds it up."""

from collections.abc import Mapping
from typing import NamedTuple

from dbml.forecast.files import can_see_folder, file_of
from dbml.forecast.graph import Graph, Run
from dbml.forecast.propagation import Estimate

DOWN = frozenset({"blocked", "failed", "abandoned"})
HOLDING = DOWN | {"blocked_upstream"}
USUAL_WAIT = "the ETA counts the usual wait for a restart"
NO_HISTORY = "no history: this process has no finished run to go by"


class RunForecast(NamedTuple):
    """A row of dbml_run_forecasts. The numbers refer to other rows of the same forecast."""

    run_number: int
    process_key: int
    scheduled_ms: int | None
    case_key: int | None
    state: str
    start_ms: int | None
    eta_ms: int | None
    low_ms: int | None
    high_ms: int | None
    deadline_ms: int | None
    miss_probability: float | None
    # Since when it has been down, overdue, or without its file for longer than usual.
    trouble_ms: int | None
    # The next run up its critical path, and the last.
    parent_number: int | None
    root_number: int | None
    # The run whose trouble or lateness this one inherits, or else itself.
    cause_number: int
    waiting_on: str | None
    reason: str


def judge(graph: Graph, estimates: Mapping[Run, Estimate]) -> list[RunForecast]:
    verdicts: dict[Run, RunForecast] = {}
    for number, run in enumerate(graph.runs):
        estimate = estimates[run]
        parent_number = root_number = waiting_on = trouble_ms = None
        cause_number = number
        if run.case_key:
            state, trouble_ms, reason = _of_case(run, estimate)
        elif run.parents:
            parent = max(run.parents, key=lambda p: (verdicts[p].state in HOLDING, _end(estimates[p])))
            root = _root(parent, graph, verdicts, estimates)
            upstream = verdicts[root]
            state = "blocked_upstream" if upstream.state in DOWN else "waiting"
            parent_number, root_number = verdicts[parent].run_number, upstream.run_number
            waiting_on = upstream.waiting_on if upstream.state == "waiting_for_file" else _label(graph, root)
            if upstream.state != "waiting" and (state != "waiting" or _end(estimates[parent]) > run.scheduled_ms):
                cause_number = root_number
            reason = _behind(graph, parent, root, upstream)
        else:
            state, trouble_ms, waiting_on, reason = _of_ready_run(graph, run, estimate)
        if estimate.eta_ms is None and not run.score:
            reason += f"; {NO_HISTORY}" if estimate.start_ms else "; no ETA, as a run before it has none"
        if run.is_inferred and not run.case_key:
            reason += "; the schedule is inferred"
        verdicts[run] = RunForecast(
            number,
            run.process_key,
            run.scheduled_ms if run.is_scheduled else None,
            run.case_key,
            state,
            estimate.start_ms,
            estimate.eta_ms,
            estimate.low_ms,
            estimate.high_ms,
            run.deadline_ms,
            estimate.miss_probability,
            trouble_ms,
            parent_number,
            root_number,
            cause_number,
            waiting_on,
            reason,
        )
    return list(verdicts.values())


def _of_case(run: Run, estimate: Estimate) -> tuple[str, int | None, str]:
    if run.outcome:
        what = "it failed" if run.outcome == "failed" else "it has long been silent"
        outlook = f"{USUAL_WAIT}, and a whole new run"
        if estimate.loss_probability >= 0.5:
            outlook = "such runs are seldom restarted, so the ETA is that of the next"
        return run.outcome, run.closed_ms, f"{what}; {outlook}"
    if run.score is None:
        return "running", None, "not scored yet"
    if run.score.state == "blocked":
        return "blocked", run.score.last_moment_ms, f"{run.score.reason}; {USUAL_WAIT}"
    if run.score.step_failed_ms is not None:
        return run.score.state, None, f"a step has failed, and has not been tried again; {run.score.reason}"
    return run.score.state, None, run.score.reason


def _of_ready_run(graph: Graph, run: Run, estimate: Estimate) -> tuple[str, int | None, str | None, str]:
    """A run that waits for no other."""
    path = file_of(graph, run) if run.file_arrived_ms is None else None
    overdue_ms = estimate.overdue_ms if (estimate.overdue_ms or 0) < graph.now_ms else None
    if run.is_supposed:
        reason = "it has not started, and has no calendar, so its start is judged by its earlier ones"
        if overdue_ms and run.scheduled_ms <= graph.now_ms:
            return "overdue", max(overdue_ms, run.scheduled_ms), None, reason
        return "waiting", None, None, reason
    if run.scheduled_ms > graph.now_ms:
        return "waiting", None, path, "not due yet"
    if path:
        seen = "has not arrived" if can_see_folder(path) else "is in a folder that dbml cannot see"
        return "waiting_for_file", overdue_ms, path, f"the file {path} {seen}"
    if overdue_ms:
        return "overdue", overdue_ms, None, "it waits for nothing, and should have started"
    return "waiting", None, None, "about to start"


def _root(parent: Run, graph: Graph, verdicts: Mapping[Run, RunForecast], estimates: Mapping[Run, Estimate]) -> Run:
    """Follow the critical path up to a case, or to a run that only the clock or a file keeps from starting."""
    verdict = verdicts[parent]
    if verdict.parent_number is None or verdict.root_number is None:
        return parent
    is_held = verdict.state in HOLDING or _end(estimates[graph.runs[verdict.parent_number]]) > parent.scheduled_ms
    return graph.runs[verdict.root_number] if is_held else parent


def _end(estimate: Estimate) -> float:
    return estimate.eta_ms or float("inf")


def _label(graph: Graph, run: Run) -> str:
    name = graph.names[run.process_key]
    return f"{name} {run.case_id}" if run.case_id else name


def _behind(graph: Graph, parent: Run, root: Run, upstream: RunForecast) -> str:
    standing = {
        "waiting": "",
        "waiting_for_file": ", which waits for a file",
        "failed": ", which failed",
    }.get(upstream.state, f", which is {upstream.state}")
    through = "" if root is parent else f", and so for {graph.names[root.process_key]}"
    return f"waits for {graph.names[parent.process_key]}{through}{standing}"
