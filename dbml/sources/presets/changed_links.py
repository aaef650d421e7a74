"""For presets that work out every process's links between steps, load after load."""

from collections import defaultdict

from dbml.database.session import Session
from dbml.sources.options import LoadOptions

type Parents = dict[str, set[str]]


def changed_step_links(session: Session, wanted: dict[str, Parents], options: LoadOptions) -> dict[str, Parents]:
    """Only the processes whose stored links differ, since storing them has the forecast fitted again."""
    stored: dict[str, Parents] = defaultdict(lambda: defaultdict(set))
    for process, step, parent in session.rows("sources/preset_step_links"):
        stored[process][step].add(parent)
    return {
        process: parents
        for process, parents in wanted.items()
        if options.process in {None, process}
        and {step: names for step, names in parents.items() if names} != stored[process]
    }
