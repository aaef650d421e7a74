"""Reads columns of times as epoch milliseconds. ISO 8601 takes one Arrow cast; other spellings are split up first."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbml.errors import DbmlError
from dbml.sources.dates import DateReader
from dbml.sources.files.text import Flags, Integers, flags, without_null_words
from dbml.sources.options import DateOrder
from dbml.times import DAY_MS, HOUR_MS, MILLISECOND, MINUTE_MS, find_zone

NO_TIME = np.iinfo(np.int64).min
# Databases write years such as 1, 1900 and 9999 for "no time".
EARLIEST_MS, LATEST_MS = (np.datetime64(year, "ms").astype(np.int64) for year in ("1901", "9000"))

PARTS = (
    r"(?i)^(?P<date>.+?)(?:(?:[T ,_:-]+| at )(?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)"
    r"(?:[.,:](?P<milli>\d{1,3})\d*)?)?[\s\pZ]*(?P<half>[AP]M)?\s*(?P<zone>[A-Z][\w/+:-]*|[+-][\d:]+(?: [A-Z]+)?)?"
    r"(?P<year> \d{4})?(?: \(.*\)|\[.*\])?)?$"
)
COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)[T_ -]?(\d\d)(\d\d)(\d\d)?([.,]\d+)?(Z|[+-][\d:]+)?$"
# A spreadsheet shortens epoch numbers to 1.71043E+12, which is no longer a time.
NUMBER = r"^(\d{5}|\d{9,10}|\d{12,19})([.,]\d+)?$|^\d\.\d{8,}[eE]\+?\d\d?$"
OFFSET = re.compile(r"(?:UTC|GMT)?([+-])([01]?\d):?([0-5]\d)?(?: [A-Z]+)?")
UTC_HEADER = re.compile(r"(?i)[ _(\[](UTC|GMT)[)\]]?$")
# Only abbreviations with one meaning. CST, IST and BST have several, and are read by the assumed zone.
ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
ZONE_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
# Epoch numbers from 1980 to 2100, which no two units share, and spreadsheet days from 1970 to 2100.
EPOCH_SECONDS = (315_532_800, 4_102_444_800)
EPOCH_UNITS = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}
SERIAL_DAYS = (25_569, 73_051)


class Times(NamedTuple):
    # NO_TIME where the cell is empty or unreadable.
    ms: Integers
    # In the hour that clocks repeat, `ms` is its first pass, and this is how much later the second is. Elsewhere 0.
    repeat_ms: Integers
    is_unreadable: Flags


class TimeReader:
    """Reads one source's time columns. `look_ahead` gives all their cells again, to settle day and month."""

    def __init__(
        self, zone: ZoneInfo, date_order: DateOrder | None = None, look_ahead: Callable[[], Iterable[pa.Array]] = tuple
    ) -> None:
        self.zone = zone
        self.dates = DateReader(
            date_order, lambda: (_split(texts)["date"].unique().to_pylist() for texts in look_ahead())
        )
        self.is_zone_assumed = False
        self.skipped_hour_count = 0
        self.number_kinds: set[str] = set()

    def read(self, texts: pa.Array, header: str = "") -> Times:
        is_in_utc = UTC_HEADER.search(header)
        repeat_ms, is_unreadable = np.zeros(len(texts), np.int64), np.zeros(len(texts), np.bool_)
        if iso := _read_iso(texts):
            ms, zones = iso[0], {self.zone: iso[0] != NO_TIME} if iso[1] else {}
        else:
            texts = without_null_words(texts, "0", "0000-00-00 00:00:00")
            ms, zones = self._read_spelled(texts)
            is_unreadable = (ms == NO_TIME) & flags(texts.is_valid())
        ms[(ms < EARLIEST_MS) | (ms > LATEST_MS)] = NO_TIME
        for zone, in_zone in zones.items():
            if is_in_utc and zone is self.zone:
                continue
            local = in_zone & (ms != NO_TIME)
            first, second = _utc_offsets(ms[local], zone)
            ms[local] -= first
            repeat_ms[local] = np.maximum(first - second, 0)
            self.skipped_hour_count += int((first < second).sum())
            self.is_zone_assumed |= zone is self.zone and bool(local.any())
        return Times(ms, repeat_ms, is_unreadable)

    def notes(self) -> list[str]:
        notes = [f"Times that are numbers were read as {kind}." for kind in sorted(self.number_kinds)]
        if self.is_zone_assumed:
            notes.append(
                f"Times without a zone were read as {self.zone.key}. If that is wrong, load again with --timezone."
            )
        notes += self.dates.notes()
        if self.skipped_hour_count:
            notes.append(
                f"Times in the hour that clocks skip in spring: {self.skipped_hour_count:,}. "
                "They were read as winter time; check the zone."
            )
        return notes

    def _read_spelled(self, texts: pa.Array) -> tuple[Integers, dict[ZoneInfo, Flags]]:
        """Milliseconds, and the rows that are still on each zone's wall clock."""
        ms, is_local = np.full(len(texts), NO_TIME), np.zeros(len(texts), np.bool_)
        is_number = flags(pc.match_substring_regex(texts, NUMBER))
        if is_number.any():
            is_number &= ~flags(pc.match_substring_regex(texts, COMPACT))
            ms[is_number], is_local[is_number] = self._read_numbers(texts.filter(is_number))
        rows = np.flatnonzero(~is_number & flags(texts.is_valid()))
        parts = _split(texts.take(rows))
        dates, zone_names = parts["date"].dictionary_encode(), parts["zone"].dictionary_encode()
        days = [
            (day - date(1970, 1, 1)).days if day else -(10**7) for day in self.dates.read(dates.dictionary.to_pylist())
        ]
        day = np.array(days, np.int64)[dates.indices.to_numpy()]
        clock_ms = _clock_ms(parts)
        is_read = (day > -(10**7)) & (clock_ms >= 0)
        ms[rows[is_read]] = (day * DAY_MS + clock_ms)[is_read]
        zones = {self.zone: is_local}
        for index, name in enumerate(zone_names.dictionary.to_pylist()):
            named = rows[is_read & (zone_names.indices.to_numpy() == index)]
            zone = self._zone_named(name) if len(named) else None
            if isinstance(zone, ZoneInfo):
                zones.setdefault(zone, np.zeros(len(texts), np.bool_))[named] = True
            else:
                ms[named] = NO_TIME if zone is None else ms[named] - zone
        return ms, zones

    def _read_numbers(self, texts: pa.Array) -> tuple[Integers, Flags]:
        numbers = pc.replace_substring(texts, ",", ".").cast(pa.float64()).to_numpy()
        ms = np.full(len(numbers), NO_TIME)
        for unit, scale in EPOCH_UNITS.items():
            fits = (numbers >= EPOCH_SECONDS[0] * scale) & (numbers < float(EPOCH_SECONDS[1] * scale))
            ms[fits] = np.floor(numbers[fits] * (1000 / scale) + 0.0005)
            self.number_kinds |= {f"{unit} since 1970 in UTC"} if fits.any() else set()
        is_serial = (numbers >= SERIAL_DAYS[0]) & (numbers < SERIAL_DAYS[1])
        # Fewer than nine decimals of a day cannot hold milliseconds.
        step = np.where(pc.binary_length(texts).to_numpy() < len("45355.123456789"), 1000, 1)[is_serial]
        ms[is_serial] = np.round((numbers[is_serial] - SERIAL_DAYS[0]) * DAY_MS / step) * step
        self.number_kinds |= {"spreadsheet days since 1900"} if is_serial.any() else set()
        return ms, is_serial

    def _zone_named(self, name: str) -> ZoneInfo | int | None:
        """A zone, an offset in milliseconds, or None for text that is neither."""
        if not name:
            return self.zone
        if offset := OFFSET.fullmatch(name):
            return int(offset[1] + "1") * (int(offset[2]) * HOUR_MS + int(offset[3] or 0) * MINUTE_MS)
        for month in (1, 7):
            season = datetime(2024, month, 15, tzinfo=self.zone)
            if season.tzname() == name:
                return (season.utcoffset() or timedelta()) // MILLISECOND
        if name.upper() in ZONE_HOURS:
            return ZONE_HOURS[name.upper()] * HOUR_MS
        if re.fullmatch("[A-Z]{2,4}T|MSK", name):
            raise DbmlError(
                f"its times are in {name}, which is not one certain zone. "
                "Name the place, as in --timezone Europe/London."
            )
        # Oracle writes regions in capitals.
        known = _zone_names().get(name.upper())
        return find_zone(known) if known else None


@cache
def _zone_names() -> dict[str, str]:
    return {name.upper(): name for name in available_timezones()}


def _read_iso(texts: pa.Array) -> tuple[Integers, bool] | None:
    """Milliseconds, and whether they are local, if every cell is ISO 8601 and all or none have an offset."""
    present = texts.drop_null() if texts.null_count else texts
    for zone in (None, "UTC"):
        for unit, per_ms in (("us", 10**3), ("ns", 10**6)):
            try:
                # A cast that fails is slow, so one cell goes first.
                present[:1].cast(pa.timestamp(unit, zone))
                ticks = texts.cast(pa.timestamp(unit, zone)).cast(pa.int64()).fill_null(NO_TIME).to_numpy()
            except pa.ArrowInvalid:
                continue
            return np.where(ticks == NO_TIME, NO_TIME, ticks // per_ms), zone is None
    return None


def _split(texts: pa.Array) -> dict[str, pa.Array]:
    is_compact = pc.match_substring_regex(texts, COMPACT)
    if is_compact.true_count:
        texts = pc.replace_substring_regex(texts, COMPACT, r"\1-\2-\3 \4:\5:\6\7 \8")
        texts = pc.replace_substring(texts, ": ", " ")
    found = pc.extract_regex(texts, PARTS)
    parts = {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten(), strict=True)}
    # The Unix `date` command puts the year last.
    parts["date"] = pc.binary_join_element_wise(parts["date"], parts["year"], "")
    return parts


def _clock_ms(parts: dict[str, pa.Array]) -> Integers:
    """Milliseconds since midnight, or -1 for a clock that cannot be."""
    hour, minute, second = (
        pc.utf8_lpad(parts[name], 1, "0").cast(pa.int64()).to_numpy() for name in ("hour", "minute", "second")
    )
    milli = pc.utf8_rpad(parts["milli"], 3, "0").cast(pa.int64()).to_numpy()
    is_am, is_pm = (flags(pc.equal(pc.ascii_upper(parts["half"]), half)) for half in ("AM", "PM"))
    hour = hour + 12 * (is_pm & (hour < 12)) - 12 * (is_am & (hour == 12))
    ms = hour * HOUR_MS + minute * MINUTE_MS + second * 1000 + milli
    is_valid = (ms <= DAY_MS + 999) & (minute < 60) & (second <= 60) & ~(is_am & (hour > 12))
    return np.asarray(np.where(is_valid, ms, -1))


def _utc_offsets(local_ms: Integers, zone: ZoneInfo) -> tuple[Integers, Integers]:
    """Each wall-clock time's offset at its first and second pass. Clocks change only on a quarter hour."""
    if zone.key == "UTC":
        return np.zeros_like(local_ms), np.zeros_like(local_ms)
    quarters, indices = np.unique(local_ms // (15 * MINUTE_MS), return_inverse=True)
    moments = (quarters * 15).astype("datetime64[m]").tolist()
    first, second = (
        np.array(
            [(zone.utcoffset(moment.replace(fold=fold)) or timedelta()) // MILLISECOND for moment in moments], np.int64
        )
        for fold in (0, 1)
    )
    return first[indices], second[indices]
