"""The protocol for business logs, after PGTNet's holdout (Amiri Elyasi et al., CAiSE 2024).

Cases are sorted by start, and the last 20% are scored at events 2 to n - 1. The error is pooled over those events.

- holdout: train on the whole of each earlier case, though many run on into the test period. PGTNet does this.
- strict: train on what was known when the first test case started, as a live system must.
"""

from pathlib import Path

from benchmarks.accuracy_steps import cases_between, cases_by_start, loaded, predictions_for, timed_training
from dbml.settings import Settings
from dbml.times import from_ms

# The authors' published holdout MAE. It is not run again here.
PGTNET_DAYS = {
    "helpdesk": 5.41,
    "Sepsis": 16.43,
    "env_permit": 1.46,
    "BPI_Challenge_2012": 5.49,
    "BPI_Challenge_2012_A": 5.71,
    "BPI_Challenge_2012_W_Complete": 5.88,
    "DomesticDeclarations": 3.43,
    "BPIC15_1": 20.36,
    "BPIC15_3": 15.57,
    "Road_Traffic_Fine_Management_Process": 144.28,
}
SPLITS = ("holdout", "strict")
TEST_SHARES, VALIDATION_SHARES = (0.8, 1.0), (0.64, 0.8)
# These describe a case as it stood when the log was exported.
END_ATTRIBUTES = ["*endDate", "*caseStatus", "*last_phase", "*variant*", "*termName", "dateStop"]
DAY_SECONDS = 86_400


def run(name: str, file: Path, dialect: str, split: str, is_validation: bool) -> dict[str, object]:
    with loaded(file, dialect, Settings(ignored_attributes=END_ATTRIBUTES)) as database:
        scored = cases_between(cases_by_start(database), *(VALIDATION_SHARES if is_validation else TEST_SHARES))
        cut = from_ms(int(scored["started_ms"].min()))
        training = timed_training(database, **{"started_before" if split == "holdout" else "until": cut})
        rows = predictions_for(database, scored, "event")

    rows = rows[rows["event_number"].between(2, rows["event_count"] - 1)]
    if len(rows) != (expected := (scored["event_count"] - 2).clip(lower=0).sum()):
        raise SystemExit(f"{name}: the backtest scored {len(rows):,} prefixes, and the protocol has {expected:,}.")
    # A case ends at its last event, even one that dbml takes to be still running.
    actual = (rows["last_row_ms"] - rows["at_ms"]) / 1000
    mae = float((rows["remaining_seconds"] - actual).abs().mean(skipna=False)) / DAY_SECONDS
    is_held = actual.between(rows["remaining_low_seconds"], rows["remaining_high_seconds"])
    published = {} if is_validation else {"PGTNet": PGTNET_DAYS[name], "over PGTNet": mae / PGTNET_DAYS[name]}
    return {
        "log": name,
        "split": split,
        "prefixes": len(rows),
        "MAE": mae,
        **published,
        "median miss": float((rows["remaining_seconds"] - actual).median()) / DAY_SECONDS,
        "last ten": float((rows["baseline_remaining_seconds"] - actual).abs().mean()) / DAY_SECONDS,
        "coverage %": 100 * float(is_held.mean()),
        **training,
    }
