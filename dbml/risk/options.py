"""What a user chooses for a risk model. Each choice stands through later trainings."""

from dataclasses import dataclass
from datetime import timedelta

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.learning import registry
from dbml.learning.families.catalog import DEFAULT_FAMILY, Use, family_names, require_name
from dbml.risk.moments import DEFAULT_HORIZON_MS
from dbml.risk.thresholds import require_precision
from dbml.times import MILLISECOND

DEFAULT_PRECISION = 0.9
LONGEST_HORIZON = timedelta(days=3650)


@dataclass(frozen=True)
class Options:
    """Step failures ignore the horizon."""

    family: str = DEFAULT_FAMILY
    horizon_ms: int = DEFAULT_HORIZON_MS
    precision: float = DEFAULT_PRECISION


def choose_options(
    session: Session, task: str, family: str | None, horizon: timedelta | None, precision: float | None
) -> Options:
    """One that is None stays as the model in use has it, even if that model is damaged."""
    if family is not None:
        require_name(family, family_names(Use.CLASSIFIER))
    if horizon is not None and not MILLISECOND <= horizon <= LONGEST_HORIZON:
        raise DbmlError("The horizon must be above zero and at most ten years. Write it like 36h or 7d.")
    if precision is not None:
        require_precision(precision)
    kept = _in_use(session, task)
    horizon_ms = horizon // MILLISECOND if horizon else kept.horizon_ms
    return Options(family or kept.family, horizon_ms, precision or kept.precision)


def _in_use(session: Session, task: str) -> Options:
    if (key := registry.active_key(session, task)) is None:
        return Options()
    family, settings = registry.read_settings(session, key)
    chosen = session.row("risk/thresholds#chosen", model_key=key)
    horizon_ms = settings["spec"].get("horizon_ms", DEFAULT_HORIZON_MS)
    return Options(family, horizon_ms, chosen.wanted_precision if chosen else DEFAULT_PRECISION)
