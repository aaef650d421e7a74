"""A table that is kept by hand: a row for each run of a job, with its start and its duration."""

from collections.abc import Collection

from dbml.sources.columns import DURATION_NAMES, EVENT_ALIASES, known_names
from dbml.sources.files.header import plain_name
from dbml.sources.presets.preset import Preset


class ControlTable(Preset):
    title = "a control table"
    needs = ("job job_name", "start_time started_at start started start_date")
    is_plain = True

    @classmethod
    def fits(cls, names: Collection[str]) -> bool:
        ids = map(plain_name, known_names({"case_id": EVENT_ALIASES["case_id"]}))
        return super().fits(names) and not DURATION_NAMES.isdisjoint(names) and set(ids).isdisjoint(names)
