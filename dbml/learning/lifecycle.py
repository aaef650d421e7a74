"""How the training of every task ends: its model is registered, and put in use if the gate says so.

A task samples its own history, fits a family of `families/` (after a search by `search.py`, if asked), puts the result
through `gate.py`, and calls `conclude`. `dbml.drift` then watches the model, and starts the next training.
"""

import json
import math
from dataclasses import dataclass

from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.learning import registry
from dbml.learning.gate import Judgement
from dbml.learning.registry import NewModel


@dataclass(frozen=True)
class TrainingResult:
    """What came of a training. With too little history there is no model, and nothing changes."""

    model_id: int | None
    is_promoted: bool
    message: str


def conclude(session: Session, model: NewModel, judgement: Judgement, judged_against: int | None) -> TrainingResult:
    """A model that is not promoted is stored too, since it can still be put in use by hand."""
    if registry.active_key(session, model.task) != judged_against:
        judgement = Judgement("current", "The model in use changed while this one was judged against it.")
    key = registry.register(session, model, judgement.reason)
    if judgement.use != "current":
        registry.promote(session, model.task, key if judgement.use == "new" else None, judgement.reason)
    trained = f"{_title(model)} {key} ({model.family}) was trained on {_size(model)}"
    if judgement.use == "new":
        return TrainingResult(key, is_promoted=True, message=f"{trained} and is now in use. {judgement.reason}")
    advice = f"{_still_in_use(session, model)} `dbml models promote {key}` puts it in use."
    return TrainingResult(key, is_promoted=False, message=f"{trained} but not promoted. {judgement.reason} {advice}")


def find_repeat(session: Session, model: NewModel) -> TrainingResult | None:
    """Training is seeded, so unchanged history gives a stored model again, down to its last error."""
    binds = {"task": model.task, "family": model.family, "trained_case_count": model.trained_case_count}
    for stored in session.rows("models/registry#alike", **binds):
        metrics = json.loads(stored.metrics)
        if (
            json.loads(stored.settings) == json.loads(json.dumps(model.settings))
            and all(_is_same(metrics.get(name), value) for name, value in model.metrics.items())
            and _is_readable(session, stored.model_key)
        ):
            message = (
                f"Nothing has changed: the same {_size(model)} gave {_title(model).lower()} {stored.model_key} again, "
                f"so no new model was stored. {_still_in_use(session, model)}"
            )
            return TrainingResult(stored.model_key, is_promoted=False, message=message)
    return None


def _is_same(stored: object, new: object) -> bool:
    return math.isclose(stored, new) if isinstance(stored, float) and isinstance(new, float) else stored == new


def _is_readable(session: Session, key: int) -> bool:
    try:
        registry.read_version(session, key)
    except DbmlError:
        return False
    return True


def _title(model: NewModel) -> str:
    return "Model" if model.task == registry.REMAINING_TIME else f"{model.task.replace('_', '-').capitalize()} model"


def _size(model: NewModel) -> str:
    return f"{model.trained_case_count:,} {model.trained_on}"


def _still_in_use(session: Session, model: NewModel) -> str:
    if (key := registry.active_key(session, model.task)) is not None:
        return f"Model {key} stays in use."
    return "Predictions come from statistics." if model.task == registry.REMAINING_TIME else "No model is in use."
