"""Makes each run that is part of another, at any depth, a step of the topmost run.

The tree is stored, since a parent may come in a later load. Until then a run is a case of its own, and is then moved.
"""

from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dbml.database.ddl import NAME_LENGTH
from dbml.database.session import Session
from dbml.sources.files.text import TextBatch, flags
from dbml.sources.presets.cells import choose, is_any

PARENT_COLUMNS = ("parent_id", "parent_process")
ADOPTING = ("run_tree#adopt", "keys#case_keys", "run_tree#name_steps", "keys#activity_keys", "run_tree#move")


class _Run(NamedTuple):
    process: str
    parent_id: str | None


def under_roots(session: Session, batch: TextBatch) -> TextBatch:
    """Inside a writing transaction. A run keeps the first name and the first parent that it is given."""
    links = pa.table({name: batch.column(name) for name in ("case_id", "process", *PARENT_COLUMNS)})
    distinct = [
        tuple(row.values()) for row in links.group_by(links.column_names, use_threads=False).aggregate([]).to_pylist()
    ]
    distinct = [row for row in distinct if all(row[:2]) and all(len(name or "") <= NAME_LENGTH for name in row)]
    stored = _stored_runs(session, {run_id for row in distinct for run_id in row[::2] if run_id})
    runs = dict(stored)
    for run_id, process, _, _ in distinct:
        runs.setdefault(run_id, _Run(process, None))
    for run_id, _, parent_id, parent_process in distinct:
        if parent_id and not runs[run_id].parent_id:
            runs.setdefault(parent_id, _Run(parent_process or parent_id, None))
            # A link that would close a cycle is left out.
            if _root(runs, parent_id) != run_id:
                runs[run_id] = runs[run_id]._replace(parent_id=parent_id)
    new = [{"run_id": run_id, **run._asdict()} for run_id, run in runs.items() if run_id not in stored]
    if new:
        session.insert("dbml_run_tree", pa.Table.from_pylist(new, pa.schema(dict.fromkeys(new[0], pa.string()))))
    for run_id, run in stored.items():
        if run != runs[run_id]:
            root = _root(runs, run_id)
            names = {"run_id": run_id, **runs[run_id]._asdict(), "root_id": root, "root_process": runs[root].process}
            for block in ADOPTING:
                session.run(f"sources/{block}", **names)
    return _as_steps(batch, runs)


def _stored_runs(session: Session, wanted: set[str]) -> dict[str, _Run]:
    """With all their ancestors."""
    runs: dict[str, _Run] = {}
    while wanted:
        session.clear("dbml_work_names")
        session.insert("dbml_work_names", pa.table({"name": pa.array(wanted, pa.string())}))
        found = {row.run_id: _Run(row.process, row.parent_id) for row in session.rows("sources/run_tree#runs")}
        runs |= found
        wanted = {run.parent_id for run in found.values() if run.parent_id} - runs.keys()
    return runs


def _root(runs: dict[str, _Run], run_id: str) -> str:
    while parent_id := runs[run_id].parent_id:
        run_id = parent_id
    return run_id


def _as_steps(batch: TextBatch, runs: dict[str, _Run]) -> TextBatch:
    columns = {name: batch.column(name) for name in batch.cells.column_names if name not in PARENT_COLUMNS}
    ids = columns["case_id"].dictionary_encode()
    roots = [_root(runs, run_id) if run_id in runs else None for run_id in ids.dictionary.to_pylist()]
    root_ids, root_names = (
        pa.array(names, pa.string()).take(ids.indices)
        for names in (roots, [root and runs[root].process for root in roots])
    )
    is_step = flags(pc.not_equal(root_ids, columns["case_id"]))
    field = "event_type" if "event_type" in columns else "status"
    for closing, of_step in (("case_end", "complete"), ("case_failed", "error")):
        columns[field] = choose(is_step & is_any(columns[field], closing), of_step, columns[field])
    columns["activity"] = pc.coalesce(batch.column("activity"), choose(is_step, columns["process"]))
    columns["process"] = pc.coalesce(root_names, columns["process"])
    columns["case_id"] = pc.coalesce(root_ids, columns["case_id"])
    return replace(batch, cells=pa.table(columns))
