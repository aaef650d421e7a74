"""Looks for good parameters with Optuna's Parzen estimator. A task supplies the attempt, and its loss."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from dbml.learning.families.family import Parameters, Range
from dbml.libraries import require_library

if TYPE_CHECKING:
    from optuna import Trial


def tune(
    ranges: Mapping[str, Mapping[str, Range]],
    attempt: Callable[[list[tuple[str, Parameters]]], Sequence[float]],
    *,
    most_trials: int,
    random_trials: int,
    seed: int = 0,
    at_once: int = 1,
    has_time_for: Callable[[str], bool] = lambda _: True,
) -> None:
    """`ranges` are by family. `attempt` gets up to `at_once` families with their parameters, and gives their losses."""
    require_library("optuna", "The search")
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=random_trials))
    while len(study.trials) < most_trials and any(map(has_time_for, ranges)):
        trials, suggested = [], list[tuple[str, Parameters]]()
        for trial in [study.ask() for _ in range(at_once)]:
            family = trial.suggest_categorical("family", list(ranges))
            if has_time_for(family):
                trials.append(trial)
                drawn = {name: _draw(trial, f"{family} {name}", values) for name, values in ranges[family].items()}
                suggested.append((family, drawn))
            else:
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        for trial, loss in zip(trials, attempt(suggested), strict=True):
            study.tell(trial, loss)


def _draw(trial: Trial, name: str, values: Range) -> float:
    if isinstance(values.low, int) and isinstance(values.high, int):
        return trial.suggest_int(name, values.low, values.high, step=values.step, log=values.log)
    return trial.suggest_float(name, values.low, values.high, log=values.log)
