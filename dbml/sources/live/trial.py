"""Tries a table's oldest rows, says how they were understood, and refuses a table that was plainly misunderstood."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.sources import event_kind
from dbml.sources.columns import missing_field_notes
from dbml.sources.files.text import unique_names
from dbml.sources.live import log_rows, measure_rows
from dbml.sources.live.definition import ROWID, AttachedMeasures, FollowedTable, Log
from dbml.sources.live.preset_rows import translated
from dbml.sources.live.row_ranges import Record
from dbml.sources.load import MAX_ALL_REJECTED_ROWS, SHOWN_RAW_CHARACTERS, count_rejections
from dbml.sources.reports import LoadReport, SourceReport
from dbml.sources.times import UTC_HEADER

TIME_FIELDS = ("occurred_at", "started_at", "ended_at")
HOW_TO_END = (
    "No case in this log has ended, so there is nothing to learn from yet. Name the last step in dbml.toml, as "
    'end_activities = ["NAME"], or say which status ends a case, as in --status finished=case_end.'
)


def try_log(log: Log, sample: Sequence[Record], report: SourceReport, *, is_preset: bool) -> tuple[Log, pa.Table]:
    """The log with what the sample settles, which the few rows of one tick may not show; and the sample's events."""
    if log.preset:
        tried, events = try_log(*translated(log, sample), report, is_preset=True)
        return replace(log, date_order=tried.date_order), events
    reader = log_rows.event_reader(log, None if is_preset else log.columns)
    events, rejections = map(pa.concat_tables, zip(*reader.read([log_rows.as_batch(log, sample)]), strict=True))
    event_kind.describe(reader, report)
    names = dict(zip(unique_names(log.selected), log.selected, strict=True))
    fields = {field: [names[part] for part in parts] for field, parts in reader.fields.columns.items()}
    times = [name for field in TIME_FIELDS for name in fields.get(field, [])]
    has_plain_times = any(log.kinds[name] in {"plain", "date"} and not UTC_HEADER.search(name) for name in times)
    if not log.timezone and (has_plain_times or reader.times.is_zone_assumed):
        raise measure_rows.no_zone(" and ".join(times))
    reasons = rejections["reason"].to_pylist()
    # Rows with no time may only be waiting for their turn.
    if reasons.count("unreadable time") > min(len(sample) - 1, max(len(sample) / 2, MAX_ALL_REJECTED_ROWS)) > -1 or (
        not events and len(sample) > MAX_ALL_REJECTED_ROWS and "missing time" not in reasons
    ):
        raise _misunderstood(rejections, report)
    attributes = [names[name] for name in reader.fields.unused(reader.finder.names)]
    report.attributes = sorted(name.lower() for name in attributes)
    if is_preset:
        report.notes = [note for note in report.notes if note not in missing_field_notes(reader.fields)]
    _describe_following(log, report)
    fields |= {field: columns for field, columns in log.fields.items() if field == "reject_reason"}
    settled = {"columns": reader.fields.described(), "date_order": reader.times.dates.order}
    return replace(log, fields=fields, attributes=attributes, **settled), events  # type: ignore[arg-type]


def try_measures(table: AttachedMeasures, sample: Sequence[Record], report: SourceReport) -> AttachedMeasures:
    reader, rows, rejections = measure_rows.decode(table, sample)
    reader.describe(report)
    if not len(rows.positions) and len(sample) > MAX_ALL_REJECTED_ROWS:
        raise _misunderstood(rejections, report)
    _describe_following(table, report)
    return replace(table, date_order=reader.times.dates.order)


def describe_result(session: Session, source_key: int, report: LoadReport) -> None:
    """Of a log, after the refresh."""
    (source,) = report.sources
    (totals,) = session.rows("attach/registry#totals", source_key=source_key)
    source.row_count, source.event_count = totals.row_count, totals.event_count
    count_rejections(session, source_key, source)
    event_kind.EVENTS.finish(session, [source_key], report)
    report.notes = [HOW_TO_END if note == event_kind.NO_CASE_ENDS else note for note in report.notes]


def _describe_following(table: FollowedTable, report: SourceReport) -> None:
    following = {"row_key": "+".join(table.key), "row_order": table.order, "changed_at": table.changed_at}
    report.fields |= {field: column for field, column in following.items() if column and column != ROWID}
    report.assumed_timezone = None
    report.notes = [note.replace("load again", "attach again") for note in report.notes]


def _misunderstood(rejections: pa.Table, report: SourceReport) -> DbmlError:
    (first,) = rejections.slice(0, 1).to_pylist()
    advice = event_kind.status_advice(report) or "--map picks other columns."
    return DbmlError(
        f"its rows cannot be used: {first['reason']} ({first['raw_text'][:SHOWN_RAW_CHARACTERS]}). {advice}"
    )
