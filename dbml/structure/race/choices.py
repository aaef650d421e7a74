"""The choices that a log made among the enabled activities: their likelihood, and the rules that would explain more."""

from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, hstack

from dbml.structure.log import Flags, Floats, Integers, VariantLog
from dbml.structure.race.model import Figures, Race, RaceCondition, RaceRule
from dbml.structure.race.places import enabled_pairs

RATE_PENALTY, EFFECT_PENALTY = 0.05, 0.5
MOST_ITERATIONS = 40
MOST_COUNTED_TOKENS, MOST_COUNT, MOST_BLOCK_PAIRS = 48, 6, 100
# An effect needs this score statistic, on top of an allowance for the number of candidates.
LEAST_EVIDENCE = 4
# A ban needs this many cases that should have broken it, from this many variants.
BAN_CASES, FIRM_BAN_CASES, BAN_VARIANTS = 8, 50, 4


class Choices:
    """A pair is a state and a token that is enabled in it."""

    def __init__(self, log: VariantLog, race: Race) -> None:
        self.log, self.size = log, log.token_count
        self.figures = Figures(log)
        state, token = enabled_pairs(race.places, log.states, self.size)
        is_open = np.ones(len(state), bool)
        for ban in race.bans:
            pairs = np.flatnonzero(token == ban.token)
            is_open[pairs[self.figures.holds(ban.condition, state[pairs])]] = False
        state, token = state[is_open], token[is_open]
        # Where only one token is enabled there is nothing to learn.
        is_choice = np.bincount(state)[state] > 1
        self.state, self.token = state[is_choice], token[is_choice]
        self.rows, self.firsts, self.group = np.unique(self.state, return_index=True, return_inverse=True)
        self.variant = log.states.variant[self.state]
        self.is_chosen = self.token == log.states.following[self.state]

    def fit(self, race: Race) -> Race:
        """The same race with the most likely weights, searched for from those that it has."""
        if not len(self.state):
            return race
        design = self._design(race.effects)
        across = design.T.tocsr()
        penalties = np.where(np.arange(len(race.weights)) < self.size, RATE_PENALTY, EFFECT_PENALTY)
        chances, cases, _ = self._evaluate(design @ race.weights)
        # Rare and common activities then converge alike.
        scales = (across @ (cases * chances * (1 - chances)) + 1) ** -0.5

        def loss(scaled: Floats) -> tuple[float, Floats]:
            weights = scaled * scales
            chances, cases, likelihood = self._evaluate(design @ weights)
            gradient = across @ (cases * (chances - self.is_chosen)) + penalties * weights
            return float(penalties @ weights**2 / 2 - likelihood), gradient * scales

        options = {"maxiter": MOST_ITERATIONS, "gtol": 0.05}
        found = minimize(loss, race.weights / scales, jac=True, method="L-BFGS-B", options=options)
        return replace(race, weights=found.x * scales)

    def new_effects(self, race: Race) -> list[RaceRule]:
        """For each token, the condition that would most improve the fit, if chance cannot account for that."""
        chances, cases, _ = self._evaluate(self._design(race.effects) @ race.weights)
        variances = self._by_condition(cases * chances * (1 - chances))
        evidence = self._by_condition(cases * (self.is_chosen - chances)) ** 2
        totals = np.bincount(self.token, cases * chances * (1 - chances), self.size)[:, None]
        # A condition that nearly always holds says little more than the rate does.
        evidence /= variances * (1 - variances / (totals + 1e-9)) + 1
        conditions = self._candidates[0]
        for effect in race.effects:
            if effect.condition in conditions:
                evidence[effect.token, conditions.index(effect.condition)] = 0
        least = LEAST_EVIDENCE + 2 * np.log(max(int(np.count_nonzero(variances)), 1))
        best = evidence.argmax(axis=1)
        return [RaceRule(int(token), conditions[best[token]]) for token in np.flatnonzero(evidence.max(axis=1) > least)]

    def new_bans(self, race: Race, concurrent: Flags, whole: Figures) -> list[RaceRule]:
        """For each token, the widest condition under which it had every chance to run, and never did in `whole`."""
        chances, cases, _ = self._evaluate(self._design(race.effects) @ race.weights)
        expected = self._by_condition(cases * chances)
        conditions = self._candidates[0]
        # That a token has not yet overtaken one beside it is no rule.
        subjects = [each.figure if each.figure < self.size else each.least for each in conditions]
        expected[(self._by_condition(self.is_chosen * 1.0) > 0) | concurrent[:, subjects]] = 0
        # Nor is it one that a token has never followed some order of a parallel block.
        expected[:, np.array([each.figure >= self.size for each in conditions]) & concurrent[subjects].any(axis=1)] = 0
        least_variants = min(BAN_VARIANTS, np.ceil(len(self.log.counts) / 3))
        bans = []
        for token in np.flatnonzero(expected.max(axis=1) >= BAN_CASES).tolist():
            condition = conditions[expected[token].argmax()]
            pairs = np.flatnonzero(self.token == token)
            exposed = np.unique(self.variant[pairs[self.figures.holds(condition, self.state[pairs])]])
            runs = np.flatnonzero(whole.log.states.following == token)
            if len(exposed) >= least_variants and not whole.holds(condition, runs).any():
                is_firm = condition.figure < self.size and expected[token].max() >= FIRM_BAN_CASES
                bans.append(RaceRule(token, condition, bool(is_firm)))
        return bans

    def _evaluate(self, logits: Floats) -> tuple[Floats, Floats, float]:
        """Each pair's probability and number of cases, and the log likelihood."""
        logits = logits - np.maximum.reduceat(logits, self.firsts)[self.group]
        rates = np.exp(logits)
        totals = np.add.reduceat(rates, self.firsts)
        cases = self.log.counts[self.variant].astype(np.float64)
        surprises = (np.log(totals)[self.group] - logits)[self.is_chosen]
        return rates / totals[self.group], cases, -float(cases[self.is_chosen] @ surprises)

    def _design(self, effects: list[RaceRule]) -> csr_array:
        """A row per pair, and a column per weight."""
        rows, columns = [np.arange(len(self.state))], [self.token]
        for number, effect in enumerate(effects):
            pairs = self._pairs_by_token[effect.token]
            rows.append(pairs[self.figures.holds(effect.condition, self.state[pairs])])
            columns.append(np.full(len(rows[-1]), self.size + number))
        cells = np.concatenate(rows), np.concatenate(columns)
        return csr_array((np.ones(len(cells[0])), cells), (len(self.state), self.size + len(effects)))

    def _by_condition(self, values: Floats) -> Floats:
        """Sums a value of the pairs, for each token and candidate condition."""
        by_token = csr_array((values, (self.token, self.group)), (self.size, len(self.rows)))
        return np.asarray((by_token @ self._candidates[1]).toarray())

    @cached_property
    def _pairs_by_token(self) -> list[Integers]:
        return np.split(np.argsort(self.token), np.cumsum(np.bincount(self.token, minlength=self.size)))

    @cached_property
    def _candidates(self) -> tuple[list[RaceCondition], csr_array]:
        """The conditions worth trying, and where each holds: a row per state with a choice."""
        runs = self.log.run_counts
        spread = runs.std(axis=0)
        counted = np.argsort(-spread, kind="stable")[:MOST_COUNTED_TOKENS]
        # In a large process, only what is optional or repeated is worth counting.
        counted = counted[(counted > 0) & ((spread[counted] > 0) | (self.size <= MOST_COUNTED_TOKENS))]
        conditions = [RaceCondition(token, 0, 0) for token in counted.tolist()] + [
            RaceCondition(token, count + 1)
            for token in counted.tolist()
            for count in range(min(int(runs[:, token].max()), MOST_COUNT))
        ]
        conditions += self._unfinished_blocks(counted)
        holds = np.array([self.figures.holds(condition, self.rows) for condition in conditions], bool)
        blocks = [csr_array(holds.reshape(len(conditions), len(self.rows)).T)]
        for figure in (self.size, self.size + 1):
            conditions += [RaceCondition(figure, token, token) for token in range(self.size)]
            cells = np.arange(len(self.rows)), self.figures.values(figure)[self.rows]
            blocks.append(csr_array((np.ones(len(self.rows)), cells), (len(self.rows), self.size)))
        return conditions, hstack(blocks, format="csr", dtype=np.float64)

    def _unfinished_blocks(self, tokens: Integers) -> list[RaceCondition]:
        """An optional token has run, and one that always comes with it has not: a block that may be skipped is open."""
        has_run = self.log.run_counts[:, tokens] > 0
        together = has_run.T.astype(np.float64) @ has_run
        alone = together.diagonal()
        is_optional = (alone > 0) & (alone < len(has_run))
        is_implied = (
            (together == alone[:, None]) & np.outer(is_optional, is_optional) & ~np.eye(len(tokens), dtype=bool)
        )
        pairs = tokens[np.argwhere(is_implied)].tolist()
        conditions = (RaceCondition(token, 1, unless=other) for token, other in pairs)
        return list(
            islice((each for each in conditions if self.figures.holds(each, self.rows).any()), MOST_BLOCK_PAIRS)
        )
