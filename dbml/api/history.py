"""The commands that keep the history and its statistics: refresh, clean, override and regime."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from dbml.api.calls import Commands, Time, as_time, command
from dbml.errors import DbmlError

if TYPE_CHECKING:
    from dbml.monitoring.anomalies.overrides import Exclusions, Regime


@dataclass(frozen=True)
class Refreshed:
    case_count: int


class HistoryCommands(Commands):
    @command
    def refresh(self, *, full: bool = False) -> Refreshed:
        """Bring the cases, steps and statistics up to date with the log.

        Args:
            full: Read attached tables whole, and rebuild every case.
        """
        from dbml.history.refresh import refresh
        from dbml.sources.live.registry import update_job_statements
        from dbml.sources.live.sync import sync

        sync(self.database, full=full)
        case_count = refresh(self.database, full=full)
        # After an upgrade by script, this is what brings the in-database job's SQL up to date.
        with self.database.writing() as session:
            update_job_statements(session)
        return Refreshed(case_count)

    @command
    def clean(self) -> Exclusions:
        """Look for outliers and lasting changes now, and show what the statistics leave out.

        `dbml train` and `dbml run` do this by themselves.
        """
        from dbml.history.cleaning import clean
        from dbml.monitoring.anomalies.overrides import read_exclusions

        clean(self.database)
        return read_exclusions(self.database)

    @command
    def override(self, verdict: Literal["keep", "exclude", "auto"], process: str, *case_ids: str) -> None:
        """Keep cases in statistics and training, or out of them, whatever the rules say.

        Args:
            verdict (keep|exclude|auto): auto takes an override back.
            case_ids (CASE_ID...): The cases.

        Examples:
            $ dbml override keep nightly_orders 2024-03-31
            >>> db.override("keep", "nightly_orders", "2024-03-31")
        """
        from dbml.monitoring.anomalies.overrides import override_cases

        if not case_ids:
            raise DbmlError("Name at least one case, after the verdict and the process.")
        override_cases(self.database, process, case_ids, verdict)

    @command
    def regime(self, process: str, start: Time) -> Regime | None:
        """Say where a process's statistics start, as after a migration that changed its durations.

        Args:
            start (TIME|none|auto): Count the cases from this time on; dismiss the changes found so far; or leave it
                to detection.

        Examples:
            $ dbml regime nightly_orders 2024-03-01
        """
        from dbml.monitoring.anomalies.overrides import override_regime

        since = "none" if start == "none" else "auto" if start == "auto" else as_time(self.database, start)
        return override_regime(self.database, process, since)  # type: ignore[arg-type]
