"""Works out, from the options and the source's catalogue, how a source is to be followed."""

import math
import re
from dataclasses import replace
from functools import partial

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.sources.columns import Aliases, Fields, match_columns, match_event_columns
from dbml.sources.live.catalog import Table, column_kinds, find_table, require_table
from dbml.sources.live.definition import ROWID, AttachedMeasures, Attachment, AttachOptions, ColumnKind, Log, Shape
from dbml.sources.live.lists import MOST_ROWS
from dbml.sources.live.presets import find_preset
from dbml.sources.live.selects import JOB_DIALECTS, first_rows_text, select_from
from dbml.sources.load import KINDS
from dbml.sources.measures.kinds import TIMED_KINDS, refuse_log_options
from dbml.sources.measures.reader import match_fields
from dbml.sources.options import LoadOptions
from dbml.sources.presets.finding import name_of, preset_named, require_columns
from dbml.sources.presets.preset import Preset

# Fields that say how to follow a table.
FOLLOWING: Aliases = {
    "row_key": [],
    "row_order": [],
    "changed_at": ["updated_at modified_at last_modified last_updated last_update"],
    "reject_reason": [],
}
# PostgreSQL's functions take 100 arguments.
MOST_ATTRIBUTES = 50
# A preset's `order` block lists runs, and a run is taken to have this many rows.
ROWS_PER_PLACE = 20
# A slice of a wide table of measures has fewer rows.
SLICE_CELLS = 250_000
QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|--.*""")


def describe_source(
    session: Session, name: str, options: AttachOptions, source_url: str | None
) -> tuple[Attachment, list[str]]:
    """The definition to store, and advice for the user."""
    if ";" in QUOTED_OR_COMMENT.sub("", options.where or ""):
        raise DbmlError("--where takes one condition, such as \"env = 'prod'\". Leave out the semicolon.")
    if (named := preset_named(options.preset or "")) and named.is_plain:
        options = replace(options, preset=None)
    system = find_preset(options.preset, session.dialect).system if options.preset else None
    notes: list[str] = []
    places = measures = None
    list_zone = log_zone = options.timezone
    if options.preset:
        label, selects, fixed_zone = _preset_selects(session, options, notes)
        log_zone, list_zone = fixed_zone or log_zone, list_zone or fixed_zone
        table = Table(f"({selects.pop('events')}\n)") if "events" in selects else None
        places = selects.pop("order", None)
        lists = {kind: _listing(session, kind, f"({select}\n)", options) for kind, select in selects.items()}
    else:
        label, kind = options.table or name, options.kind or "events"
        if kind not in KINDS:
            raise DbmlError(f"`attach` cannot follow {kind!r}. Give --kind one of {', '.join(KINDS)}.")
        found = require_table(session, label)
        table = found if kind == "events" else None
        measures = _describe_measures(session, found, kind, options, notes) if kind in TIMED_KINDS else None
        whole = first_rows_text(found.relation, options.where, MOST_ROWS + 1, session.connection.dialect)
        lists = {} if table or measures else {kind: whole}
    if table and system:
        log: Log | None = _describe_system_log(session, table, system, options, notes)
    else:
        log = _describe_log(session, table, name, options, log_zone, notes) if table else None
    if log and places and log.order.lower() == "row_order":
        log = replace(log, places=f"({places}\n)", slice_rows=math.ceil(log.slice_rows / ROWS_PER_PLACE))
    attachment = Attachment(
        name,
        label,
        source_url,
        options.timeout.total_seconds(),
        log,
        lists,
        bool(options.preset),
        {} if log else dict(options.columns),
        options.process,
        list_zone,
        options.date_order,
        options.decimal,
        measures,
    )
    return attachment, notes


def _preset_selects(
    session: Session, options: AttachOptions, notes: list[str]
) -> tuple[str, dict[str, str], str | None]:
    """The preset's label, its selects, and the zone of its times if that is always the same."""
    preset = find_preset(options.preset or "", session.dialect)
    names = preset.setting("tables")
    if options.table and not names:
        raise DbmlError(f"The preset {preset.name} names its own tables. Leave out --table.")
    found: dict[str, Table] = {}
    indexed: set[str] = set()
    if names:
        # --table stands for the first table, and the others are looked for in its schema.
        main = found[names[0]] = require_table(session, options.table or names[0])
        others = {other: find_table(session, f"{main.schema}.{other}" if main.schema else other) for other in names[1:]}
        found |= {other: table for other, table in others.items() if table}
        if main.indexed is not None:
            indexed = {column.lower() for column in main.indexed}
            notes += [_index_advice(main, column) for column in preset.setting("indexes") if column not in indexed]
    render = partial(
        preset.selects,
        session.dialect,
        {name: table.relation for name, table in found.items()},
        {name: [column.lower() for column in table.columns] for name, table in found.items()},
        indexed,
    )
    selects = render()
    if "settled" in selects:
        selects = render(session.connection.scalars(select_from(f"({selects['settled']}\n)", None)).all())
        del selects["settled"]
    if options.kind:
        if options.kind not in selects:
            raise DbmlError(f"The preset {preset.name} gives no {options.kind}. It gives {', '.join(selects)}.")
        kept = {options.kind, "order", "warnings", *["dags"] * (options.kind != "events")}
        selects = {kind: select for kind, select in selects.items() if kind in kept}
    return f"preset {preset.name}", selects, next(iter(preset.setting("timezone")), None)


def _listing(session: Session, kind: str, relation: str, options: AttachOptions) -> str:
    """A filter applies to a preset's other blocks too, if they have the columns that it names."""
    where = options.where if kind != "warnings" else None
    if where:
        words = set(re.findall(r"\w+", re.sub(r"'[^']*'", "", where).lower()))
        columns = {column.lower() for column in column_kinds(session, relation, None)}
        of_the_log = {"case_id", "activity", "status", "event_type", "started_at", "ended_at", "occurred_at"}
        where = where if words & columns and not words & (of_the_log | set(FOLLOWING)) else None
    return first_rows_text(relation, where, MOST_ROWS + 1, session.connection.dialect)


def _describe_log(
    session: Session, table: Table, name: str, options: AttachOptions, timezone: str | None, notes: list[str]
) -> Log:
    kinds = column_kinds(session, table.relation, options.where)
    mapped = {field: column for field, column in options.columns.items() if field not in FOLLOWING}
    chosen = {field: column for field, column in options.columns.items() if field in FOLLOWING}
    following = match_columns(list(kinds), FOLLOWING, chosen)
    fields = match_event_columns(list(kinds), mapped | ({"process": ""} if options.process else {}))
    shape = _shape(fields)
    time = next(fields.columns[field][0] for field in ("occurred_at", "started_at", "ended_at") if field in fields)
    key, order = _key_and_order(table, kinds, following, chosen, time, notes)
    kinds |= {ROWID: "integer"} if order == ROWID else {}

    changed_at = next(iter(following.columns.get("changed_at", ())), None)
    if changed_at and "changed_at" not in chosen and table.indexed is not None and changed_at not in table.indexed:
        notes.append(f"With an index on {changed_at}, attach again: ticks then see changes to old rows at once.")
        changed_at = None
    if changed_at and kinds[changed_at] == "integer":
        # It counts from 1970, in a unit that the reading of text works out.
        kinds[changed_at] = "text"

    helpers = {ROWID, *FOLLOWING, *following.columns.get("changed_at", ()), *following.columns.get("reject_reason", ())}
    attributes = [column for column in fields.unused(list(kinds)) if not {column, column.lower()} & helpers]
    if len(attributes) > MOST_ATTRIBUTES:
        notes.append(f"Only the first {MOST_ATTRIBUTES} other columns are kept as attributes.")
    process = options.process or (None if "process" in fields else name)
    all_fields = {**fields.columns, **{f: c for f, c in following.columns.items() if f == "reject_reason"}}
    statuses = {text or "null": meaning for text, meaning in options.statuses.items()}
    return Log(
        relation=table.relation,
        kinds=kinds,
        columns=mapped,
        key=key,
        order=order,
        changed_at=changed_at,
        where=options.where,
        timezone=timezone,
        date_order=options.date_order,
        decimal=options.decimal,
        slice_rows=options.slice_rows,
        fields={field: list(columns) for field, columns in all_fields.items()},
        shape=shape,
        attributes=attributes[:MOST_ATTRIBUTES],
        process=process,
        statuses={**session.settings.event_types, **statuses},
    )


def _describe_system_log(
    session: Session, table: Table, system: type[Preset], options: AttachOptions, notes: list[str]
) -> Log:
    kinds = column_kinds(session, table.relation, options.where)
    require_columns(system, kinds)
    if not options.source_url and session.dialect in JOB_DIALECTS:
        notes.append("Ticks of `dbml run` or `dbml score` read it. The in-database job cannot.")
    return Log(
        relation=table.relation,
        kinds=kinds,
        columns=dict(options.columns),
        key=[],
        order=match_columns(list(kinds), {"row_order": []}, {}).header("row_order"),
        where=options.where,
        timezone=options.timezone,
        date_order=options.date_order,
        slice_rows=options.slice_rows,
        fields={},
        shape="step",
        attributes=list(kinds),
        process=options.process,
        statuses=dict(options.statuses),
        preset=name_of(system),
    )


def _describe_measures(
    session: Session, table: Table, kind: str, options: AttachOptions, notes: list[str]
) -> AttachedMeasures:
    refuse_log_options(LoadOptions(kind, process=options.process, statuses=options.statuses))
    kinds = column_kinds(session, table.relation, options.where)
    chosen = {field: column for field, column in options.columns.items() if field in {"row_key", "row_order"}}
    mapped = {field: column for field, column in options.columns.items() if field not in chosen}
    following = match_columns(list(kinds), {"row_key": [], "row_order": []}, chosen)
    fields = match_fields(kind, list(kinds), mapped)
    key, order = _key_and_order(table, kinds, following, chosen, fields.columns["occurred_at"][0], notes)
    identity = [*fields.columns["entity"], *fields.columns["occurred_at"]]
    # Rows that are not told apart must be read together, which they are only if they share their place in the order.
    identity += [order] * (order not in identity)
    others = fields.unused(list(kinds))
    helpers = [name for name in others if name == order or [name] == key]
    if kind != "measures":
        # The text of a ticket is never fetched.
        helpers = [name for name in others if name in {order, *key}]
        kinds = {name: kinds[name] for name in kinds if name in helpers or name not in others}
    if order == ROWID and not key:
        kinds[ROWID], helpers = "integer", [*helpers, ROWID]
    return AttachedMeasures(
        relation=table.relation,
        kinds=kinds,
        columns={**mapped, **fields.described()},
        key=key,
        order=order,
        where=options.where,
        timezone=options.timezone,
        date_order=options.date_order,
        decimal=options.decimal,
        slice_rows=min(options.slice_rows, SLICE_CELLS // len(kinds)),
        kind=kind,
        identity=identity,
        helpers=helpers,
    )


def _key_and_order(
    table: Table, kinds: dict[str, ColumnKind], following: Fields, chosen: dict[str, str], time: str, notes: list[str]
) -> tuple[list[str], str]:
    key = list(following.columns.get("row_key", () if "row_key" in chosen else table.key))
    key = key if set(key) <= set(kinds) else []
    if "row_order" in following:
        order = following.columns["row_order"][0]
    elif table.has_rowid:
        order = ROWID
    else:
        ids = [column for column in (key if len(key) == 1 else ["id", "ID"]) if kinds.get(column) == "integer"]
        # The first that has an index; with none, the time is the surer guide to what is new.
        order = next((column for column in [time, *ids][::-1] if column in (table.indexed or ())), time)
        order = ids[0] if ids and table.indexed is None else order
    if order != ROWID and table.indexed is not None and order not in table.indexed:
        notes.append(_index_advice(table, order))
    return key, order


def _shape(fields: Fields) -> Shape:
    if not fields.are_steps:
        return "event"
    return "case" if "case_id" not in fields else "step" if "activity" in fields else "only_step"


def _index_advice(table: Table, column: str) -> str:
    return f"{table.relation} has no index on {column}, so each tick scans it. If it is large, ask its owner for one."
