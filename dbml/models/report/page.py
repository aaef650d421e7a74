"""Writes the report of a backtest."""

from pathlib import Path

import pandas as pd

from dbml.learning.report import drawing, write_page
from dbml.models.report import charts, tables
from dbml.models.report.findings import BacktestFindings
from dbml.models.units import unit_for
from dbml.times import from_ms

MOST_CHARTED_PROCESSES = 20
MOST_FEATURES = 20
MOST_PAIRS = 15
HOUR_LABELS = ["" if hour % 3 else f"{hour:02}:00" for hour in range(24)]


def write_report(path: Path, findings: BacktestFindings) -> None:
    start, end = (f"{from_ms(ms).astimezone(findings.zone):%Y-%m-%d %H:%M}" for ms in findings.period_ms)
    with drawing():
        accuracy = _accuracy(findings) if findings.case_count else None
        history = None if findings.runs.empty else _history(findings.runs)
    write_page(path, "dbml.models.report", findings=findings, start=start, end=end, accuracy=accuracy, history=history)


def _accuracy(findings: BacktestFindings) -> dict[str, object]:
    overall, by_process, by_prefix = (tables.errors_by(findings.errors, group) for group in (None, "process", "prefix"))
    leader = next(iter(overall))
    unit = unit_for(max(table["mae"].iloc[0] for table in overall.values()))
    total_errors = by_process[leader]["mae"] * by_process[leader]["count"]
    charted = list(total_errors.nlargest(MOST_CHARTED_PROCESSES).index)
    level, features = findings.interval_level, findings.importance.head(MOST_FEATURES)
    return {
        "leader": leader,
        "unit": unit,
        "overall": overall,
        "by_process": by_process,
        "by_prefix": by_prefix,
        "charted_count": len(charted),
        "process_chart": charts.errors_by_process(by_process, charted, unit, level),
        "prefix_chart": charts.errors_by_prefix(by_prefix, unit, level),
        "scatter_chart": charts.predicted_against_true(findings.points, unit),
        "importance_chart": None if features.empty else charts.importance(features, unit_for(features.max())),
    }


def _history(runs: pd.DataFrame) -> dict[str, object]:
    means, matrices = tables.weekday_means(runs), tables.correlations(runs)
    history = {
        "weekday_chart": charts.profile(tables.profile(runs, "weekday"), tables.WEEKDAYS, "weekday"),
        "hour_chart": charts.profile(tables.profile(runs, "hour"), HOUR_LABELS, "hour"),
        "weekday_means": means,
        "unit": unit_for(means.mean(axis="columns").median()),
        "pairs": None,
    }
    if not matrices:
        return history
    pairs = tables.strongest_pairs(matrices, len(matrices["days"]) ** 2)
    charted = sorted(pd.unique(pairs[["first", "second"]].to_numpy().ravel())[:MOST_CHARTED_PROCESSES])
    return history | {"pairs": pairs.head(MOST_PAIRS), "correlation_chart": charts.correlations(matrices, charted)}
