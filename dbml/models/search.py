"""Looks for the best settings in a limited time: families and parameters first, then a blend, then single processes."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

import numpy as np

from dbml.cluster.executor import side_by_side, width
from dbml.learning.families.catalog import find_family, reads_sequences
from dbml.learning.families.family import Parameters
from dbml.learning.runtime import Numbers
from dbml.learning.search import tune
from dbml.models.fitting import ModelSettings, SplitSamples, fit_settings
from dbml.models.runtime import predict

# Among many trials one wins by luck, so anything more elaborate must earn its place.
LEAST_GAIN = 0.01
LEAST_GAIN_OF_OWN_MODEL = 0.03
MOST_TRIALS = 200
MOST_OWN_MODELS = 8
LEAST_CASES_FOR_OWN_MODEL = 40
TIME_SHARE_OF_PROCESSES = 0.2
TIME_SHARE_OF_A_NETWORK = 0.1
FOREST_SHARES = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class Attempt:
    settings: ModelSettings
    mae_seconds: float


@dataclass(frozen=True)
class Search:
    """`attempts` are those on all processes, in the order tried."""

    chosen: ModelSettings
    attempts: list[Attempt]


@dataclass(frozen=True)
class _Result:
    settings: ModelSettings
    answers: Numbers
    error: float
    seconds: float


def search(
    split: SplitSamples, families: Sequence[str], time_limit: timedelta, clock: Callable[[], float] = time.monotonic
) -> Search:
    """Judges on `split.validation`. The first family is always tried. No other fit starts if it would overrun."""
    searcher = _Searcher(replace(split, parts=("point",)), time_limit.total_seconds(), clock)
    results = searcher.try_families(families, 1 - TIME_SHARE_OF_PROCESSES if _large_processes(split) else 1)
    results += searcher.try_blends(results)

    best, networks = results[0], [result for result in results if reads_sequences(result.settings.family)]
    trees = [result for result in results if not reads_sequences(result.settings.family)]
    for is_blend in (False, True):
        best = _better(best, [result for result in trees if bool(result.settings.forest_share) == is_blend])
    if trees and (with_own_models := searcher.try_processes(best)):
        results.append(best := with_own_models)
    return Search(_better(best, networks).settings, [Attempt(result.settings, result.error) for result in results])


class _Searcher:
    def __init__(self, split: SplitSamples, seconds: float, clock: Callable[[], float]) -> None:
        self.split, self.seconds, self.clock, self.started = split, seconds, clock, clock()

    def try_families(self, families: Sequence[str], time_share: float) -> list[_Result]:
        """Every family with its defaults, then other parameters for those that came close."""
        results = self._try([ModelSettings(families[0])])

        def has_time_for(family: str) -> bool:
            alike = [result.seconds for result in results if result.settings.family == family]
            network = TIME_SHARE_OF_A_NETWORK * self.seconds if reads_sequences(family) else 0
            return self._has_time(max(alike or [results[0].seconds, network]), time_share)

        def attempt(suggested: list[tuple[str, Parameters]]) -> list[float]:
            results.extend(tried := self._try([ModelSettings(*each) for each in suggested]))
            return [result.error for result in tried]

        for first in range(1, len(families), width()):
            attempt([(name, {}) for name in families[first : first + width()] if has_time_for(name)])
        close = 1.1 * min(result.error for result in results)
        promising = [result.settings.family for result in results if result.error <= close]
        tune(
            {name: find_family(name).quantile_ranges for name in promising},
            attempt,
            most_trials=MOST_TRIALS,
            random_trials=5,
            seed=self.split.seed,
            at_once=width(),
            has_time_for=has_time_for,
        )
        return results

    def try_blends(self, results: list[_Result]) -> list[_Result]:
        """The best XGBoost with the best forest. Their answers are at hand, so this fits nothing."""
        best = {result.settings.family: result for result in sorted(results, key=lambda result: -result.error)}
        if not {"xgboost", "forest"} <= set(best):
            return []
        boosted, forest = best["xgboost"], best["forest"]
        return [
            self._judge(
                replace(boosted.settings, forest_share=share, forest_settings=forest.settings.settings),
                (1 - share) * boosted.answers + share * forest.answers,
                boosted.seconds + forest.seconds,
            )
            for share in FOREST_SHARES
        ]

    def try_processes(self, shared: _Result) -> _Result | None:
        """Gives a process its own model if that clearly beats the shared one. Those with most error go first."""
        keys = self.split.validation.rows["process_key"].to_numpy()
        errors = self._errors(shared.answers)
        answers, winners = shared.answers.copy(), list[int]()
        for key in sorted(_large_processes(self.split), key=lambda key: -errors[keys == key].sum()):
            own, is_own = self.split.of_process(key), keys == key
            if own.is_empty or len(winners) == MOST_OWN_MODELS or not self._has_time(shared.seconds * is_own.mean()):
                continue
            rival = answers.copy()
            rival[is_own] = _answers(shared.settings, own)
            if self._errors(rival)[is_own].sum() < (1 - LEAST_GAIN_OF_OWN_MODEL) * errors[is_own].sum():
                answers = rival
                winners.append(key)
        return self._judge(replace(shared.settings, own_process_keys=tuple(winners)), answers, 0) if winners else None

    def _try(self, candidates: list[ModelSettings]) -> list[_Result]:
        timed = partial(_timed_answers, self.split, self.clock, TIME_SHARE_OF_A_NETWORK * self.seconds)
        return [
            self._judge(settings, *found)
            for settings, found in zip(candidates, side_by_side(timed, candidates), strict=True)
        ]

    def _judge(self, settings: ModelSettings, answers: Numbers, seconds: float) -> _Result:
        return _Result(settings, answers, float(self._errors(answers).mean()), seconds)

    def _errors(self, answers: Numbers) -> Numbers:
        samples = self.split.validation
        return np.asarray(np.abs(samples.times_left(answers) - samples.rows["remaining_ms"].to_numpy(float)) / 1000)

    def _has_time(self, needed_seconds: float, time_share: float = 1) -> bool:
        return self.clock() - self.started + needed_seconds <= time_share * self.seconds


def _timed_answers(
    split: SplitSamples, clock: Callable[[], float], allowed_seconds: float, settings: ModelSettings
) -> tuple[Numbers, float]:
    # A worker's first import of a family's library is no part of its time.
    find_family(settings.family)
    started = clock()
    answers = _answers(settings, replace(split, time_spent=lambda: (clock() - started) / allowed_seconds))
    return answers, clock() - started


def _answers(settings: ModelSettings, split: SplitSamples) -> Numbers:
    return predict(fit_settings(settings, split).model(), split.validation.rows, split.events)["point"].to_numpy(
        np.float64
    )


def _better(holder: _Result, rivals: list[_Result]) -> _Result:
    best = min(rivals, key=lambda result: result.error, default=holder)
    return best if best.error < (1 - LEAST_GAIN) * holder.error else holder


def _large_processes(split: SplitSamples) -> list[int]:
    """Those with enough cases for a model of their own. A lone process has one already."""
    counts = split.training.rows.groupby("process_key")["case_key"].nunique()
    return counts.index[counts >= LEAST_CASES_FOR_OWN_MODEL].tolist() if len(counts) > 1 else []
