"""The kinds of alert. A new one needs a line here, and a Condition from whatever raises it."""

from typing import Literal, NamedTuple


class AlertKind(NamedTuple):
    """`tone` colours the message. `cleared` is the good news once its condition has stayed away."""

    tone: Literal["failure", "warning", "success"] = "failure"
    cleared: str | None = None


# In the order in which a message lists them.
KINDS = {
    (JOB_FAILED := "job_failed"): AlertKind(cleared="it works again."),
    (BLOCKED := "blocked"): AlertKind(cleared="it is running again."),
    (OVERDUE := "overdue"): AlertKind(),
    (MISSED := "deadline_missed"): AlertKind(),
    (AT_RISK := "deadline_at_risk"): AlertKind("warning", "its deadline is no longer at risk."),
    (ANOMALY := "anomaly"): AlertKind("warning"),
    (INCIDENT_RISK := "incident_risk"): AlertKind("warning"),
    (FAILURE_RISK := "failure_risk"): AlertKind("warning"),
    (RECOVERED := "recovered"): AlertKind("success"),
}
