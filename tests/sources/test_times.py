from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbml.errors import DbmlError
from dbml.sources.times import NO_TIME, TimeReader
from dbml.times import from_ms
from tests.sources.reading import read

MOMENT = datetime(2024, 3, 14, 15, 5, tzinfo=UTC)


def times(*texts, zone="UTC", order=None):
    result = TimeReader(ZoneInfo(zone), order).read(pa.array(texts, pa.string()))
    return [None if ms == NO_TIME else from_ms(ms) for ms in result.ms]


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-14 15:05", "2024-03-14T15:05:00Z", "2024-03-14T15:05:00.000000001Z", "2024-03-14 15:05:00,000"),
        *("2024-03-14T20:35:00+05:30", "2024-03-14 16:05:00+01", "2024-03-14 11:05:00 -0400", "2024-03-14 15:05 UTC"),
        *("2024-03-14 16:05:00 CET", "2024-03-14 16:05:00 Europe/Rome", "2024/03/14 15:05:00", "2024-3-14 15:05"),
        *(
            "14/03/2024 15:05",
            "3/14/2024 3:05:00 PM",
            "3/14/24 3:05\u202fpm",
            "14.03.2024 15:05:00",
            "14-03-2024 15.05",
        ),
        *(
            "14 Mar 2024 15:05",
            "March 14, 2024 at 3:05 PM",
            "Thu, 14 Mar 2024 15:05:00 GMT",
            "14/Mar/2024:15:05:00 +0000",
        ),
        *("14-MAR-24 03.05.00.000000 PM", "14-MAR-24 04.05.00.000000 PM +01:00", "2024-03-14-15.05.00.000000"),
        *("Thu Mar 14 15:05:00 UTC 2024", "Thu Mar 14 15:05:00 2024", "Mar 14 2024  3:05PM", "14MAR2024:15:05:00"),
        *("2024-03-14T16:05+01:00[Europe/Rome]", "Thu Mar 14 2024 16:05:00 GMT+0100 (Central European Time)"),
        *("20240314150500", "20240314T150500Z", "202403141505", "20240314_150500"),
        *("1710428700", "1710428700.0", "1710428700000", "1710428700000000", "1710428700000000000"),
        *("45365.628472", "45365,6284722222"),
    ],
)
def test_usual_spellings(text):
    assert times(text) == [MOMENT]
    assert times(text, "soon", None) == [MOMENT, None, None]


@pytest.mark.parametrize(
    "text",
    [
        *("soon", "15:05", "March", "14 March", "2024", "2024-03", "2024-02-30", "2024-14-03", "2024/14/03 10:00"),
        *("2024-03-14 25:00", "2024-03-14 15:05 or so", "31/31/2024", "12", "-5", "1.71043E+12", "Total"),
    ],
)
def test_what_is_not_a_whole_time_is_unreadable(text):
    assert TimeReader(ZoneInfo("UTC")).read(pa.array([text])).is_unreadable.all()


def test_stand_ins_for_no_time_are_missing():
    result = TimeReader(ZoneInfo("Asia/Tokyo")).read(pa.array(["NULL", "\\N", "9999-12-31", "0001-01-01 00:00:00"]))
    assert (result.ms == NO_TIME).all()
    assert not result.is_unreadable.any()


def test_fractions_and_offsets_may_come_and_go_in_one_column():
    found = times("2024-03-14 16:05:00", "2024-03-14 16:05:00.25", "2024-03-14T15:05:00.1234567Z", zone="Europe/Rome")
    assert found == [MOMENT + timedelta(milliseconds=ms) for ms in (0, 250, 123)]


def test_an_offset_wins_over_the_assumed_zone(tmp_path):
    result = read(tmp_path, "case_id,occurred_at\n1,2024-03-14T20:35:00+05:30\n", timezone="Europe/Rome")
    assert result.timeline == [("15:05", "complete")]
    assert "Europe/Rome" not in result.notes


def test_an_abbreviation_with_several_meanings_needs_the_zone():
    with pytest.raises(DbmlError, match=r"IST.*--timezone"):
        times("2024-03-14 20:35 IST")
    assert times("2024-03-14 20:35 IST", zone="Asia/Kolkata") == [MOMENT]


@pytest.mark.parametrize("text", ["01/02/2024 10:00", "01.02.2024", "24-03-14"])
def test_an_ambiguous_date_stops_and_names_the_option(text):
    with pytest.raises(DbmlError, match=f"{text.split()[0]} is ambiguous.*--date-order"):
        times(text)


@pytest.mark.parametrize(("order", "day"), [("dmy", "2003-02-01"), ("mdy", "2003-01-02"), ("ymd", "2001-02-03")])
def test_the_option_settles_it(order, day):
    assert f"{times('01/02/03', order=order)[0]:%F}" == day


@pytest.mark.parametrize("pattern", ["25/08/{}", "25.08.{}", "25-08-{}", "25-Aug-{}"])
def test_a_short_year_may_come_first(pattern):
    texts = [pattern.format(day) + " 19:00" for day in (18, 19, 20)]
    with pytest.raises(DbmlError, match=r"ambiguous.*--date-order dmy or ymd"):
        times(*texts)
    assert [f"{moment:%F}" for moment in times(*texts, order="ymd")] == ["2025-08-18", "2025-08-19", "2025-08-20"]
    assert [moment.year for moment in times(*texts, order="dmy")] == [2018, 2019, 2020]


@pytest.mark.parametrize(
    ("texts", "first"),
    [
        ([f"{day}/08/25" for day in range(10, 20)], "2025-08-10"),
        (["18-AUG-25", "19-AUG-25"], "2025-08-18"),
        (["08/18/25", "08/01/25"], "2025-08-18"),
        (["99/08/18", "01/02/03"], "1999-08-18"),
    ],
)
def test_short_dates_that_show_their_order(texts, first):
    assert f"{times(*texts)[0]:%F}" == first


def test_a_month_of_year_first_dates_is_not_taken_for_decades():
    with pytest.raises(DbmlError, match="ambiguous"):
        times(*(f"25/08/{day:02}" for day in range(1, 31)))


def test_a_header_may_say_that_its_times_are_in_utc(tmp_path):
    result = read(tmp_path, "case_id,Timestamp (UTC)\n1,2024-03-14 15:05\n", timezone="Europe/Rome")
    assert result.timeline == [("15:05", "complete")]


def test_dates_in_both_orders_stop():
    with pytest.raises(DbmlError, match="13/01/2024 and 01/14/2024"):
        times("13/01/2024", "01/14/2024")


def test_a_date_at_the_end_of_a_large_file_settles_the_order(tmp_path):
    result = read(tmp_path, "case_id,occurred_at,note\n" + f"1,01/02/2024,{'x' * 999}\n" * 11_000 + "2,01/13/2024,\n")
    assert f"{from_ms(result.events[0]['occurred_ms']):%F}" == "2024-01-02"
    assert "month, day, year, as 01/13/2024 shows" in result.notes


@settings(max_examples=60)
@given(
    st.lists(st.datetimes(datetime(1975, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%d %b %Y %I:%M:%S %p"]),
    st.sampled_from(["UTC", "Europe/Rome", "America/St_Johns", "Australia/Lord_Howe"]),
)
def test_local_times_agree_with_zoneinfo(moments, pattern, zone):
    expected = [moment.replace(microsecond=0, fold=0, tzinfo=ZoneInfo(zone)).astimezone(UTC) for moment in moments]
    assert times(*(moment.strftime(pattern) for moment in moments), zone=zone, order="dmy") == expected
