"""What every report shares: one HTML file with no script, and SVG charts in which a name from the log is only text."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WIDTH_INCHES = 11
LONGEST_LABEL = 32
MODEL_COLOURS = ("#1f6fb2", "#2a9d6f", "#8a56ac", "#c23b6e", "#17a2b8")
MISS_COLOUR = "#d1495b"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "dbml",
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "grid.color": "#e6e8eb",
    "legend.frameon": False,
}


def write_page(path: Path, package: str, **values: object) -> None:
    """Render the report.html of `package`, which extends skeleton.html."""
    loader = ChoiceLoader([PackageLoader(package, "."), PackageLoader("dbml.learning", ".")])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["figure"] = _figure
    environment.globals |= {"count": "{:,.0f}".format, "percent": _percent}
    path.write_text(environment.get_template("report.html").render(values), "utf-8")


@contextmanager
def drawing() -> Iterator[None]:
    """Charts are drawn inside this."""
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        # The browser picks the font, so it does not matter which letters Matplotlib's own lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def new_panels(count: int, height: float, **shared: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH_INCHES, height), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False, **shared)[0])


def short_label(name: str) -> str:
    """Shortened in the middle, since names often differ only at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    half = LONGEST_LABEL // 2
    return text if len(text) <= LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def as_svg(figure: Figure) -> Markup:
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    document = file.getvalue()
    return Markup(document[document.index("<svg") :])  # noqa: S704 (Matplotlib escapes the text in it)


def _figure(value: float) -> str:
    return "" if math.isnan(value) else f"{value:,.{0 if abs(value) >= 1000 else 2}f}"


def _percent(share: float) -> str:
    return "" if math.isnan(share) else f"{share:.1%}"
