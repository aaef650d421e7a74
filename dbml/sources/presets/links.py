"""Stores the dependencies that a preset found, between processes and between steps."""

from collections.abc import Collection, Mapping

import pyarrow as pa

from dbml.database.ddl import NAME_LENGTH
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.schedules.store import add_processes, store_dependencies
from dbml.sources.presets.preset import Preset


def store_links(session: Session, preset: Preset) -> list[str]:
    """Inside a writing transaction. Returns notes for the report."""
    notes = []
    for process, parents in preset.step_parents.items():
        count = store_step_links(session, preset.options.process or process, parents)
        notes.append(f"Dependencies between the steps of {preset.options.process or process}: {count:,}.")
    if waits := preset.process_parents:
        count = sum(map(len, waits.values()))
        notes.append(store_process_links(session, waits) or f"Dependencies between processes: {count:,}.")
    return notes


def store_process_links(session: Session, parents: Mapping[str, Collection[str]]) -> str | None:
    """Returns a note if they are left out."""
    add_processes(session, [name for child, names in parents.items() for name in (child, *names)])
    try:
        store_dependencies(session, parents, origin="preset")
    except DbmlError as error:
        # Schedulers allow cycles that a forecast cannot follow. The log and the schedules are still of use.
        return f"The dependencies are left out. {error}"
    return None


def store_step_links(session: Session, process: str, parents: dict[str, set[str]]) -> int:
    process_key = add_processes(session, [process])[process]
    pairs = [(step, parent) for step, names in parents.items() for parent in names - {step}]
    pairs = [pair for pair in pairs if max(map(len, pair)) <= NAME_LENGTH]
    steps = sorted({name for pair in pairs for name in pair})
    session.run("sources/step_links", process_key=process_key)
    if pairs:
        session.clear("dbml_work_names")
        session.insert(
            "dbml_work_names", pa.table({"item": range(len(steps)), "process": [process] * len(steps), "name": steps})
        )
        keys = {steps[item]: key for item, key in session.rows("sources/keys#activity_keys")}
        links = [
            {"process_key": process_key, "activity_key": keys[step], "parent_key": keys[parent], "origin": "preset"}
            for step, parent in pairs
        ]
        session.insert("dbml_step_links", pa.Table.from_pylist(links))
    return len(pairs)
