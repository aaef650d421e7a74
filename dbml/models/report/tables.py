"""Works the report's findings into tables. Times are in seconds."""

from typing import Literal

import numpy as np
import pandas as pd

from dbml.models.report.findings import BASELINE, STATISTICS

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MOST_CORRELATED = 150
LEAST_SHARED_DAYS = 10


def errors_by(errors: dict[str, pd.DataFrame], group: str | None = None) -> dict[str, pd.DataFrame]:
    """For each model and both baselines, a row per value of `group`: count, mae and mse, and for models the intervals.

    The group is "process", "prefix" (the least prefix length of a band), or nothing, for one row.
    """
    leading = next(iter(errors.values()))
    # With no model, statistics lead already.
    sources = [(name, frame, "model") for name, frame in errors.items()]
    sources += [(STATISTICS, leading, "statistics")] * (STATISTICS not in errors) + [(BASELINE, leading, "baseline")]
    tables = {}
    for name, frame, column in sources:
        labels = frame.assign(prefix=_prefix_bands(frame["event_number"]), whole="")[group or "whole"]
        sums = frame.drop(columns="process").astype(float).groupby(labels).sum()
        means = {"mae": f"{column}_absolute", "mse": f"{column}_squared"}
        if column == "model":
            means |= {"coverage": "covered_count", "late": "late_count", "width": "width_seconds"}
        count = sums["prediction_count"]
        tables[name] = pd.DataFrame({"count": count} | {mean: sums[total] / count for mean, total in means.items()})
    return tables


def profile(runs: pd.DataFrame, period: Literal["weekday", "hour"]) -> pd.DataFrame:
    """By local start: run_count, and the median and quartiles over processes of duration against their own mean."""
    hours = runs["local_hour"].astype(np.int64)
    # Day 0 was a Thursday.
    slots = (hours // 24 + 3) % 7 if period == "weekday" else hours % 24
    sums = runs.groupby(["process", slots.rename("slot")])[["run_count", "total_seconds"]].sum()
    totals = sums.groupby("process").transform("sum")
    ratios = (sums["total_seconds"] / sums["run_count"]) / (totals["total_seconds"] / totals["run_count"])
    by_slot = ratios.groupby("slot")
    columns = {"run_count": sums["run_count"].groupby("slot").sum(), "median": by_slot.median()}
    columns |= {"low": by_slot.quantile(0.25), "high": by_slot.quantile(0.75)}
    return pd.DataFrame(columns).reindex(range(7 if period == "weekday" else 24))


def weekday_means(runs: pd.DataFrame) -> pd.DataFrame:
    """Mean duration, with a row per process and a column per weekday."""
    weekdays = (runs["local_hour"].astype(np.int64) // 24 + 3) % 7
    sums = runs.groupby(["process", weekdays])[["run_count", "total_seconds"]].sum()
    means = (sums["total_seconds"] / sums["run_count"]).unstack().reindex(columns=range(7))
    return means.set_axis(list(WEEKDAYS), axis="columns")


def correlations(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Between the busiest processes' changes in mean duration from one day to the next. Empty without a pair."""
    days = runs["local_hour"].astype(np.int64) // 24
    busiest = days.groupby(runs["process"]).nunique().nlargest(MOST_CORRELATED).index
    sums = runs[runs["process"].isin(busiest)].groupby([days, "process"])[["run_count", "total_seconds"]].sum()
    daily = (sums["total_seconds"] / sums["run_count"]).unstack()
    changes = daily.diff()[daily.index.to_series().diff() == 1]
    pearson = changes.corr("pearson", LEAST_SHARED_DAYS)
    paired = pearson.index[pearson.count() > 1]
    if paired.empty:
        return {}
    changes = changes[paired]
    is_known = changes.notna().astype(int)
    return {
        "Pearson": changes.corr("pearson", LEAST_SHARED_DAYS),
        "Spearman": changes.corr("spearman", LEAST_SHARED_DAYS),
        "days": is_known.T @ is_known,
    }


def strongest_pairs(matrices: dict[str, pd.DataFrame], count: int) -> pd.DataFrame:
    """first, second and a column for each matrix, by the size of Spearman's coefficient."""
    names = matrices["Spearman"].index
    first, second = np.triu_indices(len(names), 1)
    values = {name: matrix.to_numpy()[first, second] for name, matrix in matrices.items()}
    pairs = pd.DataFrame({"first": names[first], "second": names[second], **values}).dropna()
    return pairs.sort_values("Spearman", key=abs, ascending=False).head(count)


def _prefix_bands(lengths: pd.Series[int]) -> pd.Series[int]:
    """Each short length alone, and longer ones in bands that grow by two fifths."""
    edges = np.unique(np.round(np.sqrt(2) ** np.arange(62))).astype(np.int64)
    return pd.Series(edges[np.searchsorted(edges, lengths, side="right") - 1], lengths.index)
