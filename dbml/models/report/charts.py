"""Draws the report's charts as SVG, in which a name from the log is only ever text."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from dbml.learning.report import MISS_COLOUR, MODEL_COLOURS, as_svg, new_panels, short_label
from dbml.models.report.findings import BASELINE, STATISTICS
from dbml.models.units import Unit

BASELINE_COLOURS = {STATISTICS: "#e0912f", BASELINE: "#8c939b"}


def errors_by_process(tables: dict[str, pd.DataFrame], processes: list[str], unit: Unit, level: float) -> Markup:
    figure, (mae, mse, coverage) = new_panels(3, 1.1 + len(processes) * (0.1 + 0.08 * len(tables)), sharey=True)
    places, thickness = np.arange(len(processes)), 0.8 / len(tables)
    for number, (name, colour) in enumerate(_colours(tables)):
        table, offsets = tables[name].reindex(processes), places - 0.4 + (number + 0.5) * thickness
        mae.barh(offsets, table["mae"] / unit.seconds, thickness, color=colour, label=name)
        mse.barh(offsets, table["mse"] / unit.seconds**2, thickness, color=colour)
        if "coverage" in table:
            coverage.plot(table["coverage"], places, "o", color=colour, clip_on=False)
    mae.set_yticks(places, list(map(short_label, processes)))
    mae.set_ylim(len(processes) - 0.5, -0.5)
    coverage.axvline(level, color="black", linewidth=0.8, linestyle=":")
    coverage.set_xlim(min(coverage.get_xlim()[0], level - 0.1), 1)
    coverage.grid(axis="y")
    coverage.xaxis.set_major_formatter(PercentFormatter(1, 0))
    return _finish_errors(figure, unit, "x")


def errors_by_prefix(tables: dict[str, pd.DataFrame], unit: Unit, level: float) -> Markup:
    figure, (mae, mse, coverage) = new_panels(3, 3.3)
    for name, colour in _colours(tables):
        table = tables[name]
        style: dict[str, Any] = {"color": colour, "marker": "o", "markersize": 3}
        mae.plot(table["mae"] / unit.seconds, label=name, **style)
        mse.plot(table["mse"] / unit.seconds**2, **style)
        if "coverage" in table:
            coverage.plot(table["coverage"], clip_on=False, **style)
    for panel in (mae, mse, coverage):
        panel.set_xscale("log", base=2)
        panel.set(xlabel="log rows seen so far", ylim=(0, 1 if panel is coverage else None))
        panel.xaxis.set_major_formatter(FuncFormatter(_plain))
    coverage.axhline(level, color="black", linewidth=0.8, linestyle=":")
    coverage.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return _finish_errors(figure, unit, "y")


def predicted_against_true(points: pd.DataFrame, unit: Unit) -> Markup:
    figure, panels = new_panels(2, 5)
    actual, predicted = (
        points[column].clip(lower=1) / unit.seconds for column in ("actual_seconds", "predicted_seconds")
    )
    low, high = 0.8 * min(actual.min(), predicted.min()), 1.05 * max(actual.max(), predicted.max())
    dots: dict[str, Any] = {"markersize": 3.5, "markeredgewidth": 0, "alpha": 0.7 if len(points) < 1000 else 0.35}
    for panel, scale in zip(panels, ("linear", "log"), strict=True):
        for is_covered, colour, name in ((1, MODEL_COLOURS[0], "inside its interval"), (0, MISS_COLOUR, "outside")):
            chosen = points["is_covered"] == is_covered
            label = name if panel is panels[0] else None
            panel.plot(actual[chosen], predicted[chosen], "o", color=colour, label=label, **dots)
        panel.plot([low, high], [low, high], color="black", linewidth=0.8)
        limits = (low if scale == "log" else 0, high)
        panel.set(xscale=scale, yscale=scale, xlim=limits, ylim=limits, title=f"{scale.capitalize()} scale")
        panel.set(xlabel=f"true time left, {unit.name}", ylabel=f"predicted, {unit.name}")
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(FuncFormatter(_plain))
            axis.set_minor_locator(NullLocator())
        panel.grid()
    figure.legend(loc="outside upper right", ncols=2, markerscale=2)
    return as_svg(figure)


def importance(added_seconds: pd.Series[float], unit: Unit) -> Markup:
    figure, (panel,) = new_panels(1, 0.8 + 0.22 * len(added_seconds))
    panel.barh(list(added_seconds.index), added_seconds / unit.seconds, color=MODEL_COLOURS[0])
    panel.set(xlabel=f"MAE added by shuffling the feature, {unit.name}", ylim=(len(added_seconds) - 0.4, -0.6))
    panel.grid(axis="x")
    return as_svg(figure)


def profile(table: pd.DataFrame, labels: Sequence[str], period: str) -> Markup:
    figure, (counts, durations) = new_panels(2, 2.6, sharex=True)
    counts.bar(table.index, table["run_count"].fillna(0), color=MODEL_COLOURS[0])
    counts.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    counts.set_title(f"Runs started, by {period}")
    spread = [table["median"] - table["low"], table["high"] - table["median"]]
    durations.errorbar(table.index, table["median"], spread, fmt="o", color=MODEL_COLOURS[0])
    durations.axhline(1, color="black", linewidth=0.8, linestyle=":")
    durations.yaxis.set_major_formatter(PercentFormatter(1, 0))
    # Otherwise a difference of nothing much would fill the chart.
    durations.update_datalim([(0, 0.9), (0, 1.1)])
    durations.set_title(f"Duration against the process's mean, by {period}")
    counts.set_xticks(table.index, labels)
    for panel in (counts, durations):
        panel.grid(axis="y")
    return as_svg(figure)


def correlations(matrices: dict[str, pd.DataFrame], processes: list[str]) -> Markup:
    figure, panels = new_panels(2, min(6.5, 3 + 0.25 * len(processes)), sharey=True)
    labels, middles = list(map(short_label, processes)), np.arange(len(processes)) + 0.5
    for panel, name in zip(panels, ("Pearson", "Spearman"), strict=True):
        values = matrices[name].reindex(index=processes, columns=processes).to_numpy()
        mesh = panel.pcolormesh(values, cmap="RdBu_r", vmin=-1, vmax=1)
        panel.set(title=name, facecolor="#c9cdd2", ylim=(len(processes), 0))
        panel.set_xticks(middles, labels, rotation=45, ha="right", rotation_mode="anchor", fontsize=8)
        panel.set_yticks(middles, labels, fontsize=8)
    figure.colorbar(mesh, ax=panels, shrink=0.8)
    return as_svg(figure)


def _colours(tables: dict[str, pd.DataFrame]) -> Iterator[tuple[str, str]]:
    for number, name in enumerate(tables):
        yield name, BASELINE_COLOURS.get(name, MODEL_COLOURS[number % len(MODEL_COLOURS)])


def _finish_errors(figure: Figure, unit: Unit, measured_axis: Any) -> Markup:
    for panel, title in zip(figure.axes, (f"MAE, {unit.name}", f"MSE, {unit.name}²", "Coverage"), strict=True):
        panel.set_title(title)
        panel.grid(axis=measured_axis)
    figure.legend(loc="outside upper right", ncols=4)
    return as_svg(figure)


def _plain(value: float, _: object) -> str:
    return f"{value:,g}"
