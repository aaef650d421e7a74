"""From labelled rows and their features to ONNX graphs. Nothing here reads a database.

Features and settings are chosen within the earlier three quarters of the moments. A trial model fitted to those is
judged on the last quarter, which sets the threshold. The final model, with those settings, sees everything.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dbml.learning.families.catalog import DEFAULT_FAMILY, Use, family_names, find_family, require_name
from dbml.learning.families.family import Dataset, Parameters
from dbml.learning.gate import Contest
from dbml.learning.runtime import Numbers
from dbml.learning.search import tune
from dbml.risk import selection
from dbml.risk.learners import Learner, Limits, learn
from dbml.risk.model import KIND, OTHER_KIND, RISK, RiskModel, kind_part
from dbml.risk.sampling import Examples, episodes

LEAST_EPISODES = 5
MOST_KINDS = 20
LEAST_KIND_ROWS = 3
TRIALS = {RISK: 6, KIND: 3}
# Searches see a sample of at most this many rows, over all the yes-or-no models, and this many cells.
SEARCH_ROWS = 30_000
SEARCH_CELLS = 4_000_000
LEAST_SEARCH_ROWS = 40
DEFAULT_ROUNDS = 50


class TooLittleDataError(Exception):
    """Its text says what is lacking."""


@dataclass(frozen=True)
class RiskSettings:
    """What was chosen for the risk model or the kind model, as stored with it. `rounds` is XGBoost's, by part."""

    names: list[str]
    settings: dict[str, Any]
    rounds: dict[str, int | None] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitted:
    """`trial` has not seen `validation`; `model` has. `base_rate` is the share of positives that `trial` saw."""

    model: RiskModel
    trial: RiskModel
    validation: Examples
    base_rate: float
    settings: dict[str, RiskSettings]
    importance: dict[str, dict[str, float]]


def require_enough(rows: pd.DataFrame) -> None:
    """Raises as `fit` would, before the cost of any features. Many a log never has enough failures."""
    _checked_split(Examples(rows, np.empty((len(rows), 0), np.float32), []))


def fit(examples: Examples, family: str = DEFAULT_FAMILY, settings: Mapping[str, RiskSettings] | None = None) -> Fitted:
    """With `settings` from an earlier fit, nothing is searched for."""
    require_name(family, family_names(Use.CLASSIFIER))
    if (is_blank := np.asarray(np.isnan(examples.matrix).all(axis=1))).any():
        examples = examples.where(~is_blank)
    earlier, validation = _checked_split(examples)
    kinds = _common_kinds(examples)
    chosen = dict(settings or {})
    if RISK not in chosen:
        chosen[RISK] = _search(_Target(RISK, family, kinds), earlier)
    targets = [_Target(RISK, family, kinds), _Target(KIND, family, kinds)][: 1 + (len(kinds) > 1)]
    if len(kinds) > 1 and KIND not in chosen:
        chosen[KIND] = _search(targets[1], earlier)
    chosen = {target.name: chosen[target.name] for target in targets}

    def model_of(seen: Examples) -> tuple[RiskModel, dict[str, dict[str, float]]]:
        parts, importance = dict[str, bytes](), {}
        for target in targets:
            names = chosen[target.name].names
            own = target.among(seen.only(names))
            limits = Limits.of(own.matrix)
            learners = target.learn(replace(own, matrix=limits.apply(own.matrix)), chosen[target.name])
            parts |= {part: learner.export(limits, own.matrix) for part, learner in learners.items()}
            shares = zip(names, _importance(learners).tolist(), strict=True)
            importance[target.name] = dict(sorted(shares, key=lambda pair: -pair[1]))
        inputs = {name: each.names for name, each in chosen.items()}
        top_features, until_ms = list(importance[RISK])[:5], int(seen.rows["known_ms"].max())
        return RiskModel(family, inputs, kinds, parts, top_features, trained_until_ms=until_ms), importance

    model, importance = model_of(examples)
    base_rate = float(np.average(earlier.labels, weights=earlier.weights))
    return Fitted(model, model_of(earlier)[0], validation, base_rate, chosen, importance)


@dataclass(frozen=True)
class _Target:
    """The risk is one yes-or-no model. The kind is one for each kind, among the positive rows."""

    name: str
    family: str
    kinds: list[str]

    def among(self, examples: Examples) -> Examples:
        return examples if self.name == RISK else examples.where(examples.labels == 1)

    def labels(self, examples: Examples) -> dict[str, Numbers]:
        if self.name == RISK:
            return {RISK: examples.labels}
        kinds = examples.rows["kind"].where(examples.rows["kind"].isin(self.kinds), OTHER_KIND)
        return {kind_part(number): np.asarray(kinds == kind, np.float64) for number, kind in enumerate(self.kinds)}

    def learn(self, examples: Examples, chosen: RiskSettings, later: Examples | None = None) -> dict[str, Learner]:
        def datasets(rows: Examples) -> dict[str, Dataset]:
            return {part: Dataset(rows.matrix, labels, rows.weights) for part, labels in self.labels(rows).items()}

        stopping = {} if later is None else datasets(later)
        return {
            part: learn(self.family, chosen.settings, dataset, stopping.get(part), self._rounds(chosen, part))
            for part, dataset in datasets(examples).items()
        }

    def losses(self, learners: dict[str, Learner], later: Examples) -> Numbers:
        """Each row's share of the log loss, bounded so that one leaf's certainty cannot decide a search."""
        answers = np.clip([learner.predict(later.matrix) for learner in learners.values()], 1e-4, 1 - 1e-4)
        labels = np.array(list(self.labels(later).values()))
        losses = -np.log(np.where(labels == 1, answers, 1 - answers)).sum(axis=0)
        return np.asarray(losses * later.weights / later.weights.sum())

    def _rounds(self, chosen: RiskSettings, part: str) -> int:
        # A kind that was rare in the search, or new since, would otherwise get hardly any trees.
        known = [rounds for rounds in chosen.rounds.values() if rounds] or [DEFAULT_ROUNDS]
        return max(chosen.rounds.get(part) or 0, int(np.median(known)))


def _search(target: _Target, examples: Examples) -> RiskSettings:
    """Features first, with the default settings, and then a search for others."""
    part_count = 1 if target.name == RISK else len(target.kinds)
    examples = target.among(examples).thinned(min(SEARCH_ROWS // part_count, SEARCH_CELLS // len(examples.names)))
    examples = replace(examples, matrix=Limits.of(examples.matrix).apply(examples.matrix))
    dropped = selection.unusable(examples)
    examples = examples.only([name for name in examples.names if name not in dropped] or examples.names[:1])
    earlier, later = examples.split()
    if min(len(earlier), len(later)) < LEAST_SEARCH_ROWS / 4 or not (earlier.labels.any() and later.labels.any()):
        earlier = later = examples

    def attempt(chosen: RiskSettings) -> tuple[Numbers, RiskSettings]:
        stopping = later.only(chosen.names)
        learners = target.learn(earlier.only(chosen.names), chosen, stopping)
        rounds = {part: learner.classifier.rounds for part, learner in learners.items()}
        return target.losses(learners, stopping), replace(chosen, rounds=rounds)

    def defaults(family: str, names: list[str]) -> RiskSettings:
        return RiskSettings(names, dict(find_family(family).classifier_defaults))

    ranker = replace(target, family=DEFAULT_FAMILY).learn(examples, defaults(DEFAULT_FAMILY, examples.names))
    lists, reasons = selection.shortlists(examples, _importance(ranker))
    best = defaults(target.family, lists[0])
    # With too few rows to set some aside, the defaults stand.
    if earlier is not later:
        tried = [_winner([attempt(replace(best, names=names)) for names in lists], episodes(later.rows))]

        def try_parameters(suggested: list[tuple[str, Parameters]]) -> list[float]:
            ((_, parameters),), (_, first) = suggested, tried[0]
            tried.append(attempt(replace(first, settings={**first.settings, **parameters})))
            return [float(tried[-1][0].sum())]

        ranges = {target.family: find_family(target.family).classifier_ranges}
        tune(ranges, try_parameters, most_trials=TRIALS[target.name], random_trials=3)
        _, best = _winner(tried, episodes(later.rows))
    return replace(best, dropped={name: why for name, why in (dropped | reasons).items() if name not in best.names})


def _winner(
    results: list[tuple[Numbers, RiskSettings]], episode_numbers: NDArray[np.int64]
) -> tuple[Numbers, RiskSettings]:
    """The first, unless the best is better by more than a standard error: among many tries, one wins by luck."""
    best = min(results, key=lambda result: result[0].sum())
    ours, theirs = (np.bincount(episode_numbers, losses) for losses, _ in (best, results[0]))
    contest = Contest.of("the first", ours, theirs, 1)
    return best if contest.rival_loss - contest.loss > contest.standard_error else results[0]


def _importance(learners: dict[str, Learner]) -> Numbers:
    total = np.sum([learner.classifier.importance() for learner in learners.values()], axis=0)
    return np.asarray(total / (total.sum() or 1))


def _common_kinds(examples: Examples) -> list[str]:
    """The commonest first. Those too rare to learn share one name."""
    positives = examples.rows[examples.labels == 1]
    totals = positives.groupby("kind", observed=True)["weight"].agg(["sum", "size"])
    common = totals[totals["size"] >= LEAST_KIND_ROWS].sort_values("sum", ascending=False, kind="stable")
    kinds = [str(kind) for kind in common.index[:MOST_KINDS]]
    return kinds if positives["kind"].isin(kinds).all() or OTHER_KIND in kinds else [*kinds, OTHER_KIND]


def _checked_split(examples: Examples) -> tuple[Examples, Examples]:
    earlier, validation = examples.split()
    _require_both_outcomes(earlier, "first three quarters")
    _require_both_outcomes(validation, "last quarter")
    return earlier, validation


def _require_both_outcomes(examples: Examples, period: str) -> None:
    numbers = episodes(examples.rows) if len(examples) else np.empty(0)
    for label, word in ((1, "with"), (0, "without")):
        if (count := len(np.unique(numbers[examples.labels == label]))) < LEAST_EPISODES:
            raise TooLittleDataError(
                f"the {period} of the history must hold {LEAST_EPISODES} examples {word} a failure or incident, "
                f"and holds {count}"
            )
