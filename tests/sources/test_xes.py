import json

import pytest

from dbml.errors import DbmlError
from tests.sources.reading import read


def event(activity, clock, lifecycle="complete", more=""):
    return (
        f'<event><string key="concept:name" value="{activity}"/>'
        f'<string key="lifecycle:transition" value="{lifecycle}"/>'
        f'<date key="time:timestamp" value="2024-03-04T{clock}:00.000+01:00"/>{more}</event>'
    )


def trace(case_id, *events):
    return f'<trace><string key="concept:name" value="{case_id}"/>{"".join(events)}</trace>'


def log(*traces):
    return (
        '<?xml version="1.0" encoding="UTF-8"?><log xmlns="http://www.xes-standard.org/">'
        f'<global scope="event"><string key="concept:name" value="UNKNOWN"/></global>{"".join(traces)}</log>'
    )


def test_lifecycles_and_offsets(tmp_path):
    events = event("a", "09:00", "SCHEDULE"), event("a", "10:00", "START"), event("a", "10:30", "COMPLETE")
    result = read(tmp_path, log(trace("NA", *events)), "loans.xes")
    assert result.timeline == [("08:00", "progress"), ("09:00", "start"), ("09:30", "complete")]
    assert {(row["process"], row["case_id"]) for row in result.events} == {("loans", "NA")}


def test_trace_attributes_reach_every_event_and_nested_ones_do_not(tmp_path):
    nested = '<string key="status" value="failed"><string key="concept:name" value="inner"/></string>'
    content = log(trace("1", event("a", "09:00", more=nested), event("b", "09:10"), '<int key="AMOUNT" value="20"/>'))
    result = read(tmp_path, content, "log.xes")
    assert result.column("activity") == ["a", "b"]
    assert list(map(json.loads, result.column("attributes"))) == [
        {"case:amount": "20", "status": "failed"},
        {"case:amount": "20"},
    ]


def test_equal_events_differ_only_within_one_trace(tmp_path):
    twice = trace("1", event("a", "09:00"), event("a", "09:00"))
    first, second, *again = read(tmp_path, log(twice, twice), "log.xes").column("fingerprint")
    assert first != second
    assert again == [first, second]


def test_a_trace_with_no_name_is_rejected(tmp_path):
    result = read(tmp_path, log(trace("1", event("a", "09:00")), f"<trace>{event('b', '09:00')}</trace>"), "log.xes")
    assert [row[:2] for row in result.rejections] == [(2, "missing id")]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_the_declared_encoding_is_used(tmp_path, encoding):
    content = log(trace("1", event("café &amp; €", "09:00"))).replace("UTF-8", encoding).encode(encoding)
    assert read(tmp_path, content, "log.xes").column("activity") == ["café & €"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            '<log><trace><event><int key="cost" value="1"/></event></trace></log>',
            "no column for case_id or occurred_at",
        ),
        (log(trace("1", event("a", "09:00")))[:-10], "not well-formed XML"),
        ("<html><body/></html>", "not XES"),
    ],
)
def test_what_is_no_log_is_refused(tmp_path, content, message):
    with pytest.raises(DbmlError, match=message):
        read(tmp_path, content, "log.xes")
