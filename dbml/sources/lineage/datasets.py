"""Dependencies from datasets: whoever reads one waits for whoever writes it."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from dbml.database.session import Session
from dbml.sources.presets.changed_links import Parents

# Who, the dataset, and whether it is written.
type Use = tuple[str, str, int]


def dataset_links(session: Session) -> tuple[Parents, dict[str, Parents]]:
    """What each process waits for, and in each process, what each step waits for."""
    of_processes: set[Use] = set()
    of_steps: dict[str, set[Use]] = defaultdict(set)
    # These were processes only until their parents came.
    emptied: set[str] = set()
    for process, has_events, job, is_step, dataset, is_output in session.rows("lineage/datasets#uses"):
        if not has_events:
            emptied.add(process)
            continue
        of_processes.add((process, dataset, is_output))
        if is_step:
            of_steps[process].add((job, dataset, is_output))
    step_parents = {process: _parents(of_steps[process]) for process in emptied | of_steps.keys()}
    return {process: set() for process in emptied} | _parents(of_processes), step_parents


def _parents(uses: Iterable[Use]) -> Parents:
    """One that also writes a dataset reads its own rows, as an incremental load does."""
    writers: Parents = defaultdict(set)
    for name, dataset, is_output in uses:
        if is_output:
            writers[dataset].add(name)
    parents: Parents = {name: set() for name, _, _ in uses}
    for name, dataset, _ in uses:
        if name not in writers[dataset]:
            parents[name] |= writers[dataset]
    return _without_cycles(parents)


def _without_cycles(parents: Parents) -> Parents:
    """In a cycle, one reads what the run before wrote. Datasets do not say which, so all of its links go."""
    while True:
        try:
            TopologicalSorter({name: sorted(parents[name]) for name in sorted(parents)}).prepare()
        except CycleError as error:
            for parent, child in pairwise(error.args[1]):
                parents[child].discard(parent)
        else:
            return parents
