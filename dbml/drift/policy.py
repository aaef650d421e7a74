"""Decides whether a model is due for training. It reads no clock and no database, so a replay can run it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from dbml.drift.findings import DISTANCES, ERROR, DriftCheck, Finding
from dbml.drift.windows import WEEK_MS
from dbml.settings import Settings
from dbml.times import MILLISECOND, from_ms

PUBLISHED_LIMIT = 0.6
ALARM_CAUSES = ("drift", "error")
MOST_NAMED_FINDINGS = 3

Action = Literal["train", "tune", "none"]


@dataclass(frozen=True)
class Past:
    """Times of a task's models, and of the trainings that a policy began and that did not fail.

    `alarmed_ms` is that of the last one that drift or error set off, and `chosen_ms` that of the last promotion or
    rollback.
    """

    first_model_ms: int | None = None
    newest_model_ms: int | None = None
    tried_ms: int | None = None
    alarmed_ms: int | None = None
    tuned_ms: int | None = None
    chosen_ms: int | None = None


@dataclass(frozen=True)
class Decision:
    """`cause` is null when nothing is due. `due_ms` is then when age will make it so."""

    action: Action
    cause: str | None
    reason: str
    due_ms: int | None = None


@dataclass(frozen=True)
class Policy:
    """`unwatched_every` replaces `every` for a model whose drift cannot be judged."""

    every: timedelta | None
    unwatched_every: timedelta | None
    triggers: Collection[str]
    cooldown: timedelta
    tune_every: timedelta | None = None

    @classmethod
    def from_settings(cls, settings: Settings, usual_tune_every: timedelta | None = None) -> Policy:
        """Whoever names a period gets that period, and nothing else unless they name that too."""
        every, triggers = settings.retrain_every, settings.retrain_on
        is_period_named = "retrain_every" in settings.model_fields_set
        if is_period_named and "retrain_on" not in settings.model_fields_set:
            triggers = []
        unwatched_every = every if is_period_named else timedelta(weeks=1)
        tune_every = settings.tune_every if "tune_every" in settings.model_fields_set else usual_tune_every
        return cls(every, unwatched_every, triggers, settings.retrain_cooldown, tune_every)

    def decide(self, now_ms: int, past: Past, check: DriftCheck | None, fault: str | None = None) -> Decision:
        """`fault` says why the model in use cannot run, if it cannot."""
        if self.every is None and not self.triggers:
            return Decision("none", None, "Retraining is turned off.")
        if past.first_model_ms is None:
            return Decision("train", "no_model", "There is no model yet.")
        # A training counts whatever the gate made of it, or a rejected model would be fitted again at every check.
        # So does a promotion or rollback, or the next check could undo what a user has just chosen.
        trained_ms = max(past.newest_model_ms or 0, past.tried_ms or 0, past.chosen_ms or 0)
        is_watched = check is not None and any(finding.noise_limit is not None for finding in check.findings)
        every = self.every if is_watched else self.unwatched_every
        due_ms = None if every is None else trained_ms + every // MILLISECOND

        waiting = "Nothing calls for training."
        for cause, reason in self._alarms(trained_ms, check, fault):
            ready_ms = trained_ms + self.cooldown // MILLISECOND
            if cause in ALARM_CAUSES and past.alarmed_ms is not None:
                # Until the window has moved on, the same days would set off one training after another.
                ready_ms = max(ready_ms, past.alarmed_ms + WEEK_MS)
            if now_ms >= ready_ms:
                return Decision(self._action(now_ms, past), cause, reason)
            waiting = f"{reason} The cool-down lasts until {_spoken_time(ready_ms)}."
        if due_ms is not None and now_ms >= due_ms:
            since = f"since {_spoken_time(trained_ms)}" if trained_ms else "before this time"
            return Decision(self._action(now_ms, past), "age", f"No model has been trained or put in use {since}.")
        by_age = "" if due_ms is None else f" Training is due by age on {_spoken_time(due_ms)}."
        return Decision("none", None, waiting + by_age, due_ms)

    def _alarms(self, trained_ms: int, check: DriftCheck | None, fault: str | None) -> list[tuple[str, str]]:
        if fault:
            return [("unusable", fault)]
        # A log that has stood still since the last training has nothing new to teach.
        if check is None or check.windows.end_ms <= trained_ms:
            return []
        drifted = [finding for finding in check.findings if finding.is_drifted]
        evidence = {
            "drift": [finding for finding in drifted if finding.measure != ERROR],
            ERROR: [finding for finding in drifted if finding.measure == ERROR],
            "published_drift": [
                finding
                for finding in check.findings
                if finding.measure in DISTANCES and finding.distance > PUBLISHED_LIMIT
            ],
        }
        return [(cause, _tell(found)) for cause, found in evidence.items() if found and cause in self.triggers]

    def _action(self, now_ms: int, past: Past) -> Action:
        tuned_ms = past.first_model_ms if past.tuned_ms is None else past.tuned_ms
        if self.tune_every is None or tuned_ms is None:
            return "train"
        return "tune" if now_ms >= tuned_ms + self.tune_every // MILLISECOND else "train"


def _tell(findings: Sequence[Finding]) -> str:
    worst = sorted(findings, key=lambda finding: (finding.noise_limit or 0) - finding.distance)
    more = len(worst) - MOST_NAMED_FINDINGS
    named = "; ".join(finding.describe() for finding in worst[:MOST_NAMED_FINDINGS])
    return f"The check found that {named}{f'; and {more} more' if more > 0 else ''}."


def _spoken_time(ms: int) -> str:
    return f"{from_ms(ms):%Y-%m-%d %H:%M} UTC"
