"""Finds which activities run side by side, including pairs that the log happens to show in one order only."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from dbml.structure.log import BOUNDARY, Flags, Integers, VariantLog

# A link in no more variants than this, or than this share of its activity's, may be an accident.
FEW_VARIANTS, SMALL_SHARE = 3, 0.1
NEVER = np.iinfo(np.int32).max


def find_concurrency(log: VariantLog) -> Flags:
    """A symmetric matrix over the tokens."""
    concurrent = _observed(log)
    links = count_releases(log, concurrent, np.ones_like(log.counts))
    # A link is doubted only if both of its ends have a much better partner.
    is_outdone = (2 * links <= links.max(axis=0)) & (2 * links <= links.max(axis=1, keepdims=True))
    is_rare = links <= np.maximum(FEW_VARIANTS, SMALL_SHARE * links.sum(axis=0))
    # The alternatives of a choice belong to one branch, though neither ever follows the other.
    has_run = (log.run_counts > 0).astype(np.float32)
    are_alternatives = (has_run.T @ has_run == 0) & np.outer(has_run.any(axis=0), has_run.any(axis=0))
    _complete_blocks(concurrent, ((links > 0) & ~(is_outdone & is_rare)) | are_alternatives, np.arange(log.token_count))
    return concurrent


def count_releases(log: VariantLog, concurrent: Flags, weights: Integers) -> Integers:
    """[b, a] counts how often b released a: it was the last to end before a started, of those not concurrent with a."""
    states = log.states
    offsets = states.variant * (np.int64(NEVER) + 2)
    # Row i is both the step that has just started, and the state before the next one starts.
    ends = offsets + np.concatenate([np.r_[-1, trace.ends] for trace in log.traces])
    next_starts = offsets + np.concatenate([np.r_[trace.starts, NEVER] for trace in log.traces])
    by_end = np.argsort(ends, kind="stable")
    ended, latest = states.last[by_end], np.searchsorted(ends[by_end], next_starts) - 1
    pending = np.arange(len(latest))
    while len(pending := pending[concurrent[ended[latest[pending]], states.following[pending]]]):
        latest[pending] -= 1
    cells = ended[latest] * log.token_count + states.following
    return np.bincount(cells, weights[states.variant], log.token_count**2).astype(np.int64).reshape(concurrent.shape)


def _observed(log: VariantLog) -> Flags:
    """Each of a pair has started before the other's end. Loops mix any order, so there they must be neighbours too."""
    size = log.token_count
    starts_before_end, follows = np.zeros((2, size, size), bool)
    for trace in log.traces:
        tokens, firsts = np.unique(np.array(trace.steps, np.int64), return_index=True)
        starts, ends = np.full(size, NEVER, np.int32), np.full(size, -1, np.int32)
        starts[tokens], ends[tokens] = trace.starts[firsts], trace.ends[firsts]
        starts_before_end |= starts[:, None] < ends
    is_repeated = log.run_counts.max(axis=0) > 1
    follows[log.states.last, log.states.following] = True
    concurrent = starts_before_end & starts_before_end.T & (~np.outer(is_repeated, is_repeated) | (follows & follows.T))
    np.fill_diagonal(concurrent, val=False)
    concurrent[BOUNDARY] = concurrent[:, BOUNDARY] = False
    return np.asarray(concurrent)


def _complete_blocks(concurrent: Flags, is_linked: Flags, tokens: Integers) -> None:
    """A block is a group that concurrency connects. If its links part it into branches, all of these are concurrent."""
    for block in _groups(concurrent, tokens):
        if len(block) > 2 and len(branches := _groups(is_linked, block)) > 1:
            for branch in branches:
                concurrent[np.ix_(branch, np.setdiff1d(block, branch))] = True
                if len(branch) > 2:
                    _complete_blocks(concurrent, is_linked, branch)


def _groups(is_joined: Flags, tokens: Integers) -> list[Integers]:
    count, labels = connected_components(csr_array(is_joined[np.ix_(tokens, tokens)]), directed=False)
    return [tokens[labels == label] for label in range(count)]
