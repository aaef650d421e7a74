"""The pipeline over plain matrices: sampling, selection, fitting, export, thresholds and the gate."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, precision_score

from dbml.errors import DbmlError
from dbml.learning.families.catalog import Use, family_names, find_family
from dbml.learning.families.family import Dataset
from dbml.learning.runtime import run_graph
from dbml.risk import fitting, gate, selection
from dbml.risk.combined import combinations, combine, inputs_of
from dbml.risk.learners import Learner, Limits, learn
from dbml.risk.sampling import Examples, rows_for, sample
from dbml.risk.thresholds import choose, precision_curve
from dbml.risk.validation import brier, figures, kind_confusion

HOUR = 3_600_000


def moments(labels, kinds=None, subjects=20, horizon=HOUR):
    numbers = np.arange(len(labels))
    at = numbers // subjects * HOUR
    kind = np.where(labels, "a" if kinds is None else kinds, None)
    columns = {"subject_key": numbers % subjects, "moment_ms": at, "known_ms": at + horizon}
    return pd.DataFrame({**columns, "label": np.asarray(labels, int), "kind": kind, "weight": 1.0})


def world(count, seed=0):
    """`cause` sets the chance, and `side` the kind. Returns the true chances too."""
    rng = np.random.default_rng(seed)
    cause, side, noise = rng.normal(size=(3, count))
    chances = 1 / (1 + np.exp(5 - 3 * cause))
    empty = np.where(rng.random(count) < 0.01, noise, np.nan)
    noise[rng.random(count) < 0.2] = np.nan
    columns = {"cause": cause, "twin": 2 * cause + 1, "side": side, "noise": noise, "flat": 0 * cause, "empty": empty}
    rows = moments(rng.random(count) < chances, np.where(side > 0, "left", "right"))
    return Examples(rows, pd.DataFrame(columns).to_numpy(np.float32), list(columns)), chances


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_keeps_rare_strata_whole_and_its_weights_add_up(seed):
    rng = np.random.default_rng(seed)
    rows = moments(rng.random(5000) < rng.uniform(0.02, 0.6), rng.choice(["common", "rare"], 5000, p=[0.99, 0.01]))
    kept = sample(rows, 600, seed)

    assert len(kept) == 600
    assert (kept["kind"] == "rare").sum() == (rows["kind"] == "rare").sum()
    assert kept.groupby("label")["weight"].sum().tolist() == pytest.approx(rows.groupby("label").size().tolist())
    assert kept[kept["label"] == 0].groupby("subject_key").size().min() >= 10


def test_wide_data_gets_fewer_rows():
    assert rows_for(700) * 700 * 4 <= 80e6 < rows_for(10) * 700 * 4


def test_the_split_leaves_a_gap_of_one_horizon():
    rows = moments(np.zeros(2000), horizon=7 * HOUR)
    earlier, later = Examples(rows, np.zeros((2000, 1), np.float32), ["x"]).split()

    assert later.rows["moment_ms"].min() - earlier.rows["moment_ms"].max() == 7 * HOUR
    assert len(later) == pytest.approx(500, abs=20)


@pytest.mark.parametrize("family", family_names(Use.CLASSIFIER))
def test_probabilities_are_true_for_all_moments_although_negatives_were_sampled(family, monkeypatch):
    monkeypatch.setattr(fitting, "TRIALS", {"risk": 1, "kind": 1})
    fitted = fitting.fit(world(15_000)[0].thinned(2400), family)
    fresh, chances = world(10_000, seed=1)
    probabilities, kinds = fitted.model.predict(fresh.only(fitted.model.feature_names).matrix)

    assert probabilities.mean() == pytest.approx(chances.mean(), rel=0.25)
    assert brier(fresh.rows, probabilities) < 1.25 * brier(fresh.rows, chances)
    assert kinds.sum(axis=1) == pytest.approx(1)
    assert ((kinds[:, fitted.model.kinds.index("left")] > 0.5) == (fresh.matrix[:, 2] > 0)).mean() > 0.97
    assert fitted.model.top_features[0] in {"cause", "twin"}
    assert next(iter(fitted.importance["kind"])) == "side"
    assert fitted.settings["risk"].dropped.items() >= {"flat": "constant", "empty": "mostly empty"}.items()
    assert fitted.trial.trained_until_ms <= fitted.validation.rows["moment_ms"].min() < fitted.model.trained_until_ms


def test_the_trial_model_owes_nothing_to_the_validation_period(monkeypatch):
    monkeypatch.setattr(fitting, "TRIALS", {"risk": 1, "kind": 0})
    examples, _ = world(2000)
    changed = examples.matrix.copy()
    changed[1520:] *= -1
    first, second = (
        fitting.fit(Examples(examples.rows.assign(kind="a"), matrix, examples.names)).trial
        for matrix in (examples.matrix, changed)
    )
    probes = examples.only(first.feature_names).matrix

    assert np.array_equal(first.predict(probes)[0], second.predict(probes)[0])


def test_one_of_a_correlated_pair_goes_and_so_does_an_unrelated_feature():
    examples = world(500)[0].only(["cause", "twin", "side", "noise"])
    lists, reasons = selection.shortlists(examples, np.array([0.5, 0.3, 0.2, 0]))

    assert lists[0] == ["cause", "side"]
    assert (reasons["twin"], reasons["noise"]) == ("correlated", "unrelated")


def test_a_feature_that_appears_only_before_incidents_is_not_mostly_empty():
    labels = np.arange(1000) % 50 == 0
    assert selection.unusable(Examples(moments(labels), np.where(labels, 1, np.nan)[:, None], ["alarm"])) == {}


@pytest.mark.parametrize("family", ["xgboost", "tree"])
def test_a_glitch_counts_as_missing_and_a_wrong_export_is_refused(family, monkeypatch):
    examples = world(1500)[0].only(["cause", "noise"])
    rows = Dataset(examples.matrix, examples.labels, examples.weights)
    learner = learn(family, find_family(family).classifier_defaults, rows, None, 20)
    limits = Limits.of(examples.matrix)
    probes = np.array([[np.nan, 0], [9999, 0], [np.inf, 0], [4, 0], [-2, 0]], np.float32)
    missing, glitch, infinite, high, low = run_graph(learner.export(limits, examples.matrix), probes)

    assert missing == glitch == infinite
    assert high > 0.5 > low
    monkeypatch.setattr(Learner, "predict", lambda self, matrix: np.full(len(matrix), 0.5))
    with pytest.raises(DbmlError, match="not stored"):
        learner.export(limits, examples.matrix)


def test_too_few_incidents_are_named_as_the_lack():
    with pytest.raises(fitting.TooLittleDataError, match=r"last quarter .* holds 0"):
        fitting.fit(Examples(moments(np.arange(400) < 30), np.ones((400, 1), np.float32), ["x"]))


@pytest.mark.parametrize("family", family_names(Use.CLASSIFIER))
@pytest.mark.parametrize("shape", ["constant", "one subject", "a late kind", "no kind twice"])
def test_thin_data_still_gives_probabilities(shape, family, quick_search):
    numbers = np.arange(240)
    labels = numbers % 10 == 0
    kinds = {"a late kind": np.where(numbers < 200, "a", "b"), "no kind twice": numbers.astype(str)}.get(shape)
    rows = moments(labels, kinds, subjects=1 if shape == "one subject" else 4)
    matrix = (labels * (shape != "constant")).astype(np.float32)[:, None]
    probabilities, shares = fitting.fit(Examples(rows, matrix, ["x"]), family).model.predict(matrix)

    assert probabilities.mean() == pytest.approx(0.1, abs=0.04)
    assert shares.sum(axis=1) == pytest.approx(1)


def test_the_curve_of_a_sample_gives_the_precision_among_all_moments():
    examples, chances = world(40_000)
    kept = sample(examples.rows, 8000)
    choice = choose(precision_curve(kept, chances[kept.index]), 0.7)
    found = examples.labels[chances >= choice.threshold].mean()

    assert 0.68 <= found < 0.78
    assert choice.expected_precision == pytest.approx(found, abs=0.04)


def test_the_wanted_precision_is_usually_met_on_new_data():
    fresh, fresh_chances = world(100_000, seed=99)
    found = []
    for seed in range(20):
        examples, chances = world(2500, seed)
        threshold = choose(precision_curve(examples.rows, chances), 0.75).threshold
        found.append(fresh.labels[fresh_chances >= threshold].mean())

    assert np.mean(np.array(found) >= 0.75) >= 0.8


def test_many_rows_of_a_few_incidents_are_little_evidence():
    labels = np.arange(4000) // 100 % 7 == 0
    choice = choose(precision_curve(moments(labels, subjects=1, horizon=100 * HOUR), 0.1 + 0.8 * labels), 0.9)

    assert 0.1 < choice.threshold < 0.9
    assert "too little evidence" in choice.message


def test_a_precision_out_of_reach_flags_nothing_and_names_one_in_reach():
    labels = np.arange(1000) % 10 == 0
    curve = precision_curve(moments(labels), np.where(np.arange(1000) % 5 == 0, 0.5, 0.01))
    choice = choose(curve, 0.9)

    assert choice.threshold is None
    assert "out of reach" in choice.message
    assert "--precision 0.5`" in choice.message
    assert choose(curve, 0.5).expected_recall == 1
    with pytest.raises(DbmlError, match=r"write 0\.9"):
        choose(curve, 90)


def test_the_gate():
    examples, chances = world(4000)
    rows, rate = examples.rows, examples.labels.mean()
    blurred = (chances + rate) / 2

    assert gate.judge(rows, blurred, rate).use == "new"
    assert gate.judge(rows, chances[::-1], rate).use == "current"
    assert gate.judge(rows, blurred, rate, in_use=chances).use == "current"
    assert gate.judge(rows, 0.98 * chances, rate, in_use=chances).use == "new"


def test_the_gate_keeps_the_model_in_use_if_only_that_one_can_flag():
    labels = np.arange(1000) % 10 == 0
    rows, blunt = moments(labels), np.where(np.arange(1000) % 5 == 0, 0.5, 0.01)
    sharp = np.where(np.arange(1000) % 100 == 0, 0.99, 0.1)

    assert gate.judge(rows, blunt, 0.1, sharp, precision=0.5).use == "new"
    assert "would flag nothing" in gate.judge(rows, blunt, 0.1, sharp, precision=0.9).reason


def test_figures_agree_with_scikit_learn():
    examples, chances = world(3000)
    rows, chances = examples.rows.assign(weight=np.arange(3000) % 3 + 1.0), chances.round(2)
    likeliest, is_positive = (examples.matrix[:, 2] < 0.5).astype(int), rows["label"] == 1
    found = figures(rows, chances, chances > 0.4, kind_confusion(rows, ["left", "right"], likeliest))
    kinds = rows["kind"][is_positive], np.array(["left", "right"])[likeliest][is_positive]

    weights = rows["weight"]
    assert found.average_precision == pytest.approx(
        average_precision_score(is_positive, chances, sample_weight=weights)
    )
    assert found.precision == pytest.approx(precision_score(is_positive, chances > 0.4, sample_weight=weights))
    assert found.kind_precision == pytest.approx(
        precision_score(*kinds, average="weighted", sample_weight=weights[is_positive])
    )


def test_combined_features():
    signals = [f"{kind}:hours_since_signal" for kind in ("disk_full", "disk_slow", "fan")]
    combined = combinations(["volt:latest:7d", *signals], 2 * HOUR)
    values = {"volt:latest:7d": 5, "volt:mean:2h": 3, **dict(zip(signals, (np.nan, 9, 4), strict=True))}
    inputs = np.array([[values[name] for name in inputs_of(list(combined), combined)]], np.float32)

    found = dict(zip(combined, combine(inputs, list(combined), combined)[0], strict=True))
    assert found == {"volt:change:2h": 2, "*:hours_since_any": 4, "disk*:hours_since_any": 9}
