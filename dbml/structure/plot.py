"""Draws an assessment: each score with its folds, and the ceiling."""

from pathlib import Path

from matplotlib.figure import Figure

from dbml.learning.report import MISS_COLOUR, MODEL_COLOURS, drawing, short_label
from dbml.structure.assessment import Assessment


def write_plot(assessment: Assessment, path: Path) -> None:
    """The format follows the file's suffix."""
    spreads, places = assessment.scores.values(), range(len(assessment.scores))
    with drawing():
        figure = Figure((7, 2.8), layout="constrained")
        axes = figure.subplots()
        means, stddevs = [each.mean for each in spreads], [each.stddev or 0 for each in spreads]
        axes.barh(
            places, means, 0.6, xerr=stddevs, color=MODEL_COLOURS[0], alpha=0.5, label="mean and standard deviation"
        )
        folds = [(value, place) for place, each in enumerate(spreads) for value in each.folds]
        axes.plot([value for value, _ in folds], [place for _, place in folds], ".", color="black", label="a fold")
        axes.plot(
            [each.ceiling for each in spreads],
            places,
            "|",
            color=MISS_COLOUR,
            markersize=24,
            markeredgewidth=2,
            label="ceiling",
        )
        axes.set_yticks(places, list(assessment.scores))
        axes.set_xlim(0, 1.01)
        axes.invert_yaxis()
        left_out = "one variant" if assessment.leave_out == "one" else f"{assessment.leave_out:.0%} of the variants"
        caution = "\nToo few repeated variants for the scores to mean anything" if assessment.caution else ""
        axes.set_title(f"{short_label(assessment.process)}: {assessment.model}, {left_out} held out{caution}")
        figure.legend(loc="outside lower center", ncols=3, markerscale=0.6)
        figure.savefig(path, dpi=150)
