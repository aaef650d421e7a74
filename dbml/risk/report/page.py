"""Writes the report of a risk training."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from markupsafe import Markup
from matplotlib.ticker import PercentFormatter

from dbml.learning.report import MISS_COLOUR, MODEL_COLOURS, as_svg, drawing, new_panels, short_label, write_page
from dbml.risk.thresholds import Threshold
from dbml.risk.training import RiskFindings, RiskTraining
from dbml.times import from_ms

CHARTED_FEATURES = 20


def write_report(path: Path, results: Sequence[tuple[RiskTraining, RiskFindings | None]]) -> None:
    with drawing():
        sections = [
            {"training": training, "findings": findings, **(_details(training, findings) if findings else {})}
            for training, findings in results
        ]
    write_page(path, "dbml.risk.report", sections=sections)


def _details(training: RiskTraining, findings: RiskFindings) -> dict[str, object]:
    moments = findings.fitted.validation.rows["moment_ms"]
    dropped: dict[str, dict[str, list[str]]] = {name: defaultdict(list) for name in findings.fitted.settings}
    for name, chosen in findings.fitted.settings.items():
        for feature, reason in chosen.dropped.items():
            dropped[name][reason].append(feature)
    return {
        "period": [f"{from_ms(ms):%Y-%m-%d %H:%M}" for ms in (moments.min(), moments.max())],
        "curve_chart": _curve_chart(findings, training.threshold) if training.threshold else "",
        "feature_charts": {name: _feature_chart(shares) for name, shares in findings.fitted.importance.items()},
        "dropped": dropped,
    }


def _curve_chart(findings: RiskFindings, choice: Threshold) -> Markup:
    figure, (by_recall, by_threshold) = new_panels(2, 3.6, sharey=True)
    curve, (blue, green, *_) = findings.curve, MODEL_COLOURS
    by_recall.plot(curve["expected_recall"], curve["expected_precision"], color=blue, label="precision")
    by_recall.plot(curve["expected_recall"], curve["least_precision"], ":", color=blue, label="90% sure of at least")
    by_threshold.plot(curve["threshold"], curve["expected_precision"], color=blue)
    by_threshold.plot(curve["threshold"], curve["expected_recall"], color=green, label="recall")
    by_recall.axhline(choice.wanted_precision, color=MISS_COLOUR, linewidth=0.6, label="wanted")
    if choice.threshold and choice.expected_recall and choice.expected_precision:
        by_recall.plot(choice.expected_recall, choice.expected_precision, "o", color=MISS_COLOUR, label="chosen")
        by_threshold.axvline(choice.threshold, color=MISS_COLOUR, linewidth=0.6)
    for panel, name in ((by_recall, "recall"), (by_threshold, "threshold")):
        panel.set(xlabel=name, xlim=(0, 1.02), ylim=(0, 1.02))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.grid()
    figure.legend(loc="outside upper right", ncols=5)
    return as_svg(figure)


def _feature_chart(shares: Mapping[str, float]) -> Markup:
    names = list(shares)[:CHARTED_FEATURES][::-1]
    figure, (panel,) = new_panels(1, 0.7 + 0.2 * len(names))
    panel.barh(range(len(names)), [shares[name] for name in names], color=MODEL_COLOURS[0])
    panel.set_yticks(range(len(names)), map(short_label, names))
    panel.set_xlabel("share of the gain from all splits")
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    return as_svg(figure)
