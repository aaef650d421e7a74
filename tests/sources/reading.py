"""Reads a file to events with no database, so that the many cases of reading stay quick."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from dbml.sources.event_kind import EVENTS
from dbml.sources.events import EventReader
from dbml.sources.inputs import file_input
from dbml.sources.options import LoadOptions
from dbml.times import from_ms


@dataclass
class Read:
    events: list
    rejections: list
    notes: str
    fields: dict

    def column(self, name):
        return [event[name] for event in self.events]

    @property
    def content(self):
        """The events without their positions."""
        return [{**event, "position": None} for event in self.events]

    @property
    def timeline(self):
        return [(f"{from_ms(event['occurred_ms']):%H:%M}", event["event_type"]) for event in self.events]


def read(folder, content, name="log.csv", event_types=None, **options):
    path = folder / name
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    options = LoadOptions(**options)
    source = file_input(path, EVENTS.column_names, options)

    def read_again():
        with source.open() as again:
            yield from again.batches

    with source.open() as table:
        zone = ZoneInfo(options.timezone or "UTC")
        reader = EventReader(options, zone, event_types or {}, source.names.shared, table.decimal, read_again)
        batches = list(reader.read(table.batches))
    events = [event for batch in batches for event in batch.events.to_pylist()]
    return Read(
        sorted(events, key=lambda event: event["position"]),
        [tuple(row.values())[:3] for batch in batches for row in batch.rejections.to_pylist()],
        " ".join(table.notes + reader.notes()),
        reader.fields.described(),
    )
