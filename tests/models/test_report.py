"""The backtest report: right figures, on a page that fetches and runs nothing."""

from datetime import timedelta
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from dbml.errors import DbmlError
from dbml.models.backtest import backtest
from dbml.models.report import tables
from tests.support.logs import DAY_MINUTES, at, event, load, run
from tests.support.training import store_constant_model

MARKUP = "<script>x()</script> $\\b$ 注文"
EVERY = timedelta(minutes=5)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, text):
        if text.strip():
            self.texts.append(text.strip())

    def after(self, text, count):
        place = self.texts.index(text) + 1
        return self.texts[place : place + count]


def runs(seconds_by_process):
    """One run a day at 02:00, from Monday 5 January 1970."""
    rows = [
        (process, (4 + day) * 24 + 2, 1, seconds)
        for process, series in seconds_by_process.items()
        for day, seconds in enumerate(series)
        if not np.isnan(seconds)
    ]
    return pd.DataFrame(rows, columns=["process", "local_hour", "run_count", "total_seconds"])


def test_the_report_agrees_with_the_predictions_and_keeps_names_as_text(database, tmp_path):
    minutes = np.random.default_rng(0).integers(10, 30, 16).tolist()
    for process, factor in ((MARKUP, 1), ("orders", 2)):
        days = (run(day, day * DAY_MINUTES, {"a": factor * minutes[day]}, process) for day in range(16))
        load(database, [row for rows in days for row in rows])
    keys = [store_constant_model(database, value) for value in (0.3, -0.3)]
    out, report = tmp_path / "out.csv", tmp_path / "report.html"

    result = backtest(database, at(10 * DAY_MINUTES), every=EVERY, out=out, report=report, model_ids=keys)

    page, predictions = Page(report), pd.read_csv(out)
    for name, column in (("model 1 (constant)", "remaining_seconds"), ("last ten runs", "baseline_remaining_seconds")):
        misses = (predictions[column] - predictions["actual_remaining_seconds"]) / 60
        assert page.after(name, 2) == [f"{misses.abs().mean():.2f}", f"{(misses**2).mean():.2f}"]
    assert page.after("model 1 (constant)", 3)[2] == f"{result.overall.coverage:.1%}"
    assert page.after("model 2 (constant)", 1) == [f"{result.other_models[2].mae_seconds / 60:.2f}"]
    assert page.texts[-3:] == ["1.00", "1.00", "15"]
    assert page.tags.count("svg") == 7
    assert page.texts.count(MARKUP) >= 5
    assert "script" not in page.tags
    assert all(link.startswith(("#", "data:")) for link in page.links)


def test_a_report_with_nothing_to_measure_says_so(database, tmp_path):
    load(database, [event("open", 0, "start", "a"), event("open", 20, "progress", "a")])

    backtest(database, at(0), every=EVERY, report=tmp_path / "report.html")

    assert "No replayed case has finished, so there is no error to measure." in Page(tmp_path / "report.html").texts
    for report, words in ((tmp_path / "no" / "r.html", "no folder"), (tmp_path / "out", "other output")):
        with pytest.raises(DbmlError, match=words):
            backtest(database, at(0), every=EVERY, out=tmp_path / "out", report=report)


def test_correlation_is_of_changes_between_consecutive_days():
    rng = np.random.default_rng(0)
    trend, steps = 100.0 * np.arange(60), rng.normal(size=60)
    series = {
        "a": trend + steps.cumsum(),
        "curved": (steps**3).cumsum(),
        "same trend": trend + rng.normal(size=60),
        "every other day": np.where(np.arange(60) % 2, trend, np.nan),
    }

    found = tables.correlations(runs(series))

    assert list(found["Pearson"]) == ["a", "curved", "same trend"]
    assert found["Spearman"]["a"]["curved"] == pytest.approx(1)
    assert 0.5 < found["Pearson"]["a"]["curved"] < 0.95
    assert abs(found["Pearson"]["a"]["same trend"]) < 0.3
    assert tables.strongest_pairs(found, 1).iloc[0][["first", "second", "days"]].tolist() == ["a", "curved", 59]


def test_profiles_measure_each_process_against_itself():
    week = np.array([8, 1, 1, 1, 1, 1, 1.0])
    history = runs({"short": np.tile(week, 2), "long": 1000 * week})

    assert tables.profile(history, "weekday")["median"].tolist() == pytest.approx(week / 2)
    assert tables.profile(history, "hour")["run_count"].dropna().to_dict() == {2: 21}
    assert tables.weekday_means(history)["Mon"].to_dict() == {"long": 8000, "short": 8}
