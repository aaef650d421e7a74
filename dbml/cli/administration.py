"""Prints the results of migrate, install-job, doctor, uninstall and superset."""

from typing import TYPE_CHECKING

from dbml.api.administration import Migrated, RemovedJob
from dbml.terminal import say

if TYPE_CHECKING:
    from dbml.operations.doctor import Check
    from dbml.operations.job import InstalledJob
    from dbml.operations.uninstall import Removal


def print_migration(migrated: Migrated) -> None:
    say(f"{migrated.database} is at revision {migrated.revision}.")
    if not migrated.database.startswith("sqlite"):
        say("`dbml migrate --grants` prints the grants for an owner, a job and a read-only BI role.")


def print_job(job: InstalledJob | RemovedJob, every: str) -> None:
    if isinstance(job, RemovedJob):
        say(f"{job.database} has no dbml_tick now. If another role or database scheduled it, undo that there.")
    elif job.to_schedule:
        say(f"{job.procedure} is installed, but not scheduled: pg_cron is not here, or another role should tick.")
        say("In pg_cron's own database (cron.database_name), as the job role, run:")
        say(f"  {job.to_schedule}")
    else:
        say(f"pg_cron now calls {job.procedure} every {every}. dbml_health shows how it fares.")


def print_checks(checks: list[Check]) -> None:
    for check in checks:
        say(f"{check.verdict:8} {check.name:9} {check.message}")


def print_removal(removal: Removal) -> None:
    say(f"Removed {len(removal.tables)} tables and {len(removal.views)} views from {removal.database}.")


def print_export(_: None, out: str, role: str) -> None:
    say(f"Wrote {out}. Import it in Superset, under Dashboards, which asks for the password of {role}.")
