"""Learns when each activity is enabled, as the places of a Petri net.

Leave out everything that is concurrent with an activity and with one of its predecessors, and the log becomes a
lane: a plain sequence, whatever order the other branches took. The activity may come only after what it has followed
in that lane. A join has a lane, and so a place, for each branch.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from dbml.structure.log import BOUNDARY, Flags, Integers, States, VariantLog, count_within

# A place is firm if its activity ran this often, and few of those runs had an opener that no other had: such runs
# foretell more that are new.
FIRM_RUNS, FIRM_NOVELTY = 20, 0.005
MOST_LANES_EACH = 24
OPENS, CLOSES = 1, 2


@dataclass(frozen=True)
class Place:
    """Lets `token` run if, of `openers` and `closers`, an opener came last. To run past a firm place is unexpected."""

    token: int
    openers: tuple[int, ...]
    closers: tuple[int, ...]
    is_firm: bool


def find_places(log: VariantLog, concurrent: Flags) -> list[Place]:
    follows_in = cache(partial(_follows_in, log))
    own_lanes: dict[bytes, list[int]] = defaultdict(list)
    for token in np.unique(log.states.following).tolist():
        own_lanes[(~concurrent[token]).tobytes()].append(token)
    predecessors = _predecessors([(follows_in(lane), tokens) for lane, tokens in own_lanes.items()], concurrent)
    lanes = defaultdict(set, {lane: set(tokens) for lane, tokens in own_lanes.items()})
    for token in chain.from_iterable(own_lanes.values()):
        earlier = np.flatnonzero(predecessors[:, token])
        for predecessor in earlier[np.argsort(-predecessors[earlier, token], kind="stable")[:MOST_LANES_EACH]]:
            lanes[(~(concurrent[token] | concurrent[predecessor])).tobytes()].add(token)
    found = (place for lane, tokens in lanes.items() for place in _places_in(follows_in(lane), sorted(tokens)))
    return list(dict.fromkeys(found))


def enabled_pairs(places: list[Place], states: States, token_count: int) -> tuple[Integers, Integers]:
    """The state and the token wherever all of a token's places are open, in the order of the states."""
    members = [
        (role, token, number)
        for number, place in enumerate(places)
        for role, tokens in ((OPENS, place.openers), (CLOSES, place.closers))
        for token in tokens
    ]
    roles, tokens, numbers = np.array(members).T
    changes = csr_array((roles, (tokens, numbers)), (token_count, len(places)))[states.last].tocsc().tocoo()
    # An opening lasts until the place's next change, or the end of the variant.
    variant_ends = np.cumsum(np.bincount(states.variant))[states.variant[changes.row]]
    has_next = np.r_[changes.col[1:] == changes.col[:-1], False]
    until = np.where(has_next, np.minimum(np.roll(changes.row, -1), variant_ends), variant_ends)
    spans = np.where(changes.data == OPENS, until - changes.row, 0)
    owners = np.array([place.token for place in places])
    open_states = np.repeat(changes.row, spans) + count_within(spans)
    pairs, open_counts = np.unique(
        open_states * token_count + np.repeat(owners[changes.col], spans), return_counts=True
    )
    states, tokens = np.divmod(pairs[open_counts == np.bincount(owners)[pairs % token_count]], token_count)
    return states, tokens


def _predecessors(own_lanes: list[tuple[csr_array, list[int]]], concurrent: Flags) -> Integers:
    """[b, a] is positive if b may be the last of a branch that a waits for, and larger the more often it was."""
    before, after = np.zeros((2, *concurrent.shape), np.int64)
    for follows, tokens in own_lanes:
        before[:, tokens], after[tokens] = follows[:, tokens].toarray(), follows[tokens].toarray()
    # A quick branch never comes last before the join, but the join comes next in its lane, as do those beside the join.
    are_siblings = (csr_array(before.T) @ csr_array(before)).multiply(concurrent)
    return np.asarray((before + after + ((csr_array(after) @ are_siblings).toarray() > 0)) * ~concurrent)


def _follows_in(log: VariantLog, lane: bytes) -> csr_array:
    """[b, a] counts how often a came right after b in a lane."""
    rows = np.flatnonzero(np.frombuffer(lane, bool)[log.states.last])
    tokens = log.states.last[rows]
    return csr_array((log.counts[log.states.variant[rows]], (tokens, np.roll(tokens, -1))), (log.token_count,) * 2)


def _places_in(follows: csr_array, tokens: list[int]) -> list[Place]:
    precedes = follows.tocsc()
    places = []
    for token in tokens:
        column = slice(*precedes.indptr[token : token + 2])
        openers, counts = precedes.indices[column].tolist(), precedes.data[column]
        rivals = {rival for opener in openers for rival in follows.indices[slice(*follows.indptr[opener : opener + 2])]}
        closers = sorted(map(int, rivals - {BOUNDARY, *openers}))
        is_firm = counts.sum() >= FIRM_RUNS and (counts == 1).sum() <= max(1, FIRM_NOVELTY * counts.sum())
        places.append(Place(token, tuple(openers), tuple(closers), bool(is_firm)))
    return places
