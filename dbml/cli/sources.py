"""Prints what load or attach made of each source."""

from typing import TYPE_CHECKING

from dbml.api.sources import Detachment
from dbml.cli.output import counted, duration, print_table
from dbml.terminal import say

if TYPE_CHECKING:
    from dbml.sources.live.registry import Listing
    from dbml.sources.reports import LoadReport, SourceReport

SHOWN_STATUSES = 30


def print_report(report: LoadReport) -> None:
    for source in report.sources:
        _print_source(source, report.is_dry_run)
    if report.sample_cases:
        say()
        print_table(
            ["process", "case", "state", "started (UTC)", "net time", "events"],
            [
                [
                    case.process,
                    case.case_id,
                    case.state,
                    f"{case.started_at:%Y-%m-%d %H:%M:%S}",
                    duration(case.net_seconds),
                    case.event_count,
                ]
                for case in report.sample_cases
            ],
        )
        say()
    for note in report.notes:
        say(note)
    if report.is_dry_run:
        say("This was a dry run: nothing was written.")
    elif report.case_count:
        say(f"Refreshed {counted(report.case_count, 'case')}.")


def print_attachment(result: LoadReport | list[Listing], name: str | None, kind: str | None) -> None:
    from dbml.sources.measures.kinds import ENTITY_KINDS

    if not isinstance(result, list):
        print_report(result)
        if not result.is_dry_run:
            say(
                f"Every tick now follows {name}. Next: `dbml {'risk ' * (kind in ENTITY_KINDS)}train`, then `dbml run`."
            )
    elif not result:
        say("Nothing is attached. `dbml attach --help` shows how.")
    else:
        print_table(
            ["name", "reads", "in", "last read (UTC)", "rejected", "state"],
            [
                [
                    listing.name,
                    listing.reads,
                    listing.source_url or "this database",
                    listing.last_read_at and f"{listing.last_read_at:%Y-%m-%d %H:%M:%S}",
                    f"{listing.rejected_count:,}",
                    listing.error or ("followed" if listing.is_followed else "detached"),
                ]
                for listing in result
            ],
        )


def print_detachment(detachment: Detachment) -> None:
    say(f"{detachment.name} is detached, and its rows are {'deleted' if detachment.is_forgotten else 'kept'}.")


def _print_source(source: SourceReport, in_detail: bool) -> None:
    if source.outcome == "unchanged":
        say(f"{source.name}: already loaded with these options, so nothing changed.")
        return
    replaced = " They replace the rows of the same content, loaded with other options." * (source.outcome == "replaced")
    rows = counted(source.row_count, "row")
    say(f"{source.name}: {rows} of {source.format}, {source.rejected_count:,} rejected.{replaced}")
    if source.preset:
        say(f"  Preset: {source.preset}.")
    guessed = [f"{field}={column}" for field, column in source.fields.items() if field != column.lower()]
    if guessed and not in_detail:
        say(f"  Columns: {', '.join(guessed)}.")
    for rejection in source.rejections:
        where = f"{counted(rejection.row_count, 'row')}, the first at {rejection.position}"
        say(f"  Rejected for {rejection.reason} ({where}): {' '.join(rejection.raw_text.splitlines())}")
    if source.rejections and not in_detail:
        say("  The view dbml_rejected_events lists them all.")
    for note in source.notes:
        say(f"  {note}")
    if in_detail:
        say()
        fields = [[column, field] for field, column in source.fields.items()]
        others = {"attribute": source.attributes, "number": source.numeric_columns, "text": source.text_columns}
        print_table(["column", "read as"], fields + [[name, role] for role, names in others.items() for name in names])
    if in_detail and source.statuses:
        say()
        statuses = [
            [status.text, status.meaning or "unknown: rejected", f"{status.row_count:,}"] for status in source.statuses
        ]
        print_table(["status", "read as", "rows"], statuses[:SHOWN_STATUSES])
