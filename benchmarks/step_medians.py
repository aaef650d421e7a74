"""What a scheduler that knows the steps would show: each step left takes its median over the last few runs.

In sequence, those medians are added up, less the time that a step has already run. In parallel, each step ends at
its median end, measured from the run's start. A step that most of those runs did not have is not expected.
"""

import numpy as np
import pandas as pd

from dbml.database.connection import Database

WINDOWS = (1, 3, 5, 10)


def step_medians(database: Database, cases: pd.DataFrame, moments: pd.DataFrame) -> pd.DataFrame:
    """The seconds left at each of `moments` (case_key, at_ms), in a column for each form and window."""
    starts, ends = _step_times(database, cases)
    finished = cases[cases["state"] == "finished"].sort_values("ended_ms")
    started = cases.set_index("case_key")["started_ms"]
    pieces = []
    for case_key, at_ms in moments.groupby("case_key")["at_ms"]:
        earlier = finished["case_key"][finished["ended_ms"] <= started[case_key]]
        elapsed = (at_ms - started[case_key]).to_numpy()[:, None]
        is_left = ~(ends.loc[case_key].to_numpy() <= elapsed)
        already = np.nan_to_num(np.maximum(elapsed - starts.loc[case_key].to_numpy(), 0))
        forms = {}
        for window in WINDOWS:
            recent = earlier.tail(window)
            length, end = _medians(ends.loc[recent] - starts.loc[recent]), _medians(ends.loc[recent])
            forms[f"in sequence, last {window}"] = (np.maximum(length - already, 0) * is_left).sum(axis=1)
            forms[f"in parallel, last {window}"] = (np.maximum(end - elapsed, 0) * is_left).max(axis=1)
        pieces.append(pd.DataFrame(forms, at_ms.index) / 1000)
    return pd.concat(pieces).reindex(moments.index)


def step_end_medians(database: Database, cases: pd.DataFrame, moments: pd.DataFrame) -> pd.DataFrame:
    """A row per moment and step yet to end, with its true end, and its expected one for each form and window.

    In sequence, the steps are told in the order in which they really ran, and just those, which flatters the baseline.
    """
    starts, ends = _step_times(database, cases)
    finished = cases[cases["state"] == "finished"].sort_values("ended_ms")
    started = cases.set_index("case_key")["started_ms"]
    pieces = []
    for case_key, at_ms in moments.groupby("case_key")["at_ms"]:
        earlier = finished["case_key"][finished["ended_ms"] <= started[case_key]].tail(max(WINDOWS))
        own_ends = ends.loc[case_key].dropna().sort_values(kind="stable")
        past_starts, past_ends = starts.loc[earlier, own_ends.index], ends.loc[earlier, own_ends.index]
        elapsed = (at_ms - started[case_key]).to_numpy()[:, None]
        moment, step = (is_left := own_ends.to_numpy() > elapsed).nonzero()
        already = np.maximum(elapsed - starts.loc[case_key, own_ends.index].to_numpy(), 0)
        forms = {"ended_ms": np.broadcast_to(own_ends, is_left.shape)}
        for window in WINDOWS:
            length, end = _medians((past_ends - past_starts).tail(window)), _medians(past_ends.tail(window))
            forms[f"in sequence, last {window}"] = elapsed + (np.maximum(length - already, 0) * is_left).cumsum(axis=1)
            forms[f"in parallel, last {window}"] = np.maximum(end, elapsed)
        nodes = {"case_key": case_key, "at_ms": at_ms.to_numpy()[moment], "activity_key": own_ends.index[step]}
        pieces.append(pd.DataFrame(nodes | {name: started[case_key] + ms[is_left] for name, ms in forms.items()}))
    return pd.concat(pieces, ignore_index=True)


def _step_times(database: Database, cases: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The starts and the ends, from each case's start: a row per case and a column per activity."""
    with database.reading() as session:
        steps = pd.read_sql(
            "select case_key, activity_key, started_ms, ended_ms from dbml_step_facts", session.connection
        )
    starts, ends = (
        steps.pivot(index="case_key", columns="activity_key", values=column).sub(
            cases.set_index("case_key")["started_ms"], axis="index"
        )
        for column in ("started_ms", "ended_ms")
    )
    return starts, ends


def _medians(times: pd.DataFrame) -> np.ndarray:
    return times.median().where(times.notna().mean() >= 0.5, 0).to_numpy(np.float64)
