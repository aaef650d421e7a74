"""The commands for whoever looks after the installation: migrate, install-job, doctor and uninstall."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dbml.api.calls import Commands, Duration, as_duration, command
from dbml.errors import DbmlError
from dbml.terminal import is_confirmed

if TYPE_CHECKING:
    from dbml.operations.doctor import Check
    from dbml.operations.job import InstalledJob
    from dbml.operations.uninstall import Removal


@dataclass(frozen=True)
class Migrated:
    database: str
    revision: str


@dataclass(frozen=True)
class RemovedJob:
    database: str
    procedure: None = None


class AdministrationCommands(Commands):
    @command
    def migrate(
        self,
        *,
        sql: bool = False,
        from_: str | None = None,
        schema: str | None = None,
        grants: bool = False,
        roles: tuple[str, str, str] = ("dbml_owner", "dbml_job", "dbml_bi"),
    ) -> Migrated | str:
        """Create or upgrade the tables and views.

        Args:
            sql: Give the script for a DBA, and connect to nothing.
            from_ (REV): For the script: the revision that the database has now.
            schema (S): dbml's own schema. Once it exists, commands find it.
            grants: Give the grants for three roles, and change nothing.
            roles (OWNER JOB BI): For the grants: the roles' names.

        Examples:
            $ dbml migrate --db postgresql://dbml@localhost/warehouse
        """
        from dbml.database.grants import grants_script
        from dbml.database.schema import migrate, migration_script
        from dbml.operations.job import follow_upgrade

        if from_ and not sql:
            raise DbmlError("--from only applies to a printed script. Add --sql, or leave --from out.")
        database = self._in_schema(schema)
        if grants:
            return grants_script(database, *roles)
        if sql:
            return migration_script(database, from_)
        revision = migrate(database)
        follow_upgrade(database)
        return Migrated(database.name, revision)

    @command
    def install_job(
        self,
        *,
        sql: bool = False,
        every: Duration = "1m",
        native_onnx: bool = False,
        remove: bool = False,
        schema: str | None = None,
    ) -> InstalledJob | RemovedJob | str:
        """Schedule scoring inside the database, under pg_cron or Oracle's DBMS_SCHEDULER.

        Args:
            sql: Give the script for a DBA, and connect to nothing.
            every: The time between ticks, in whole minutes.
            native_onnx: For Oracle 23ai: import the ONNX model instead of running it as SQL.
            remove: Unschedule the job, and drop its procedure.
            schema (S): dbml's own schema. Once it exists, commands find it.
        """
        from dbml.operations import job

        if remove and sql:
            raise DbmlError("--remove has no script, and nothing was removed. Leave out --sql to remove the job.")
        database = self._in_schema(schema)
        if remove:
            job.uninstall_job(database)
            return RemovedJob(database.name)
        # Oracle's script has never run on a server, so a DBA reads it first.
        if sql or database.dialect == "oracle":
            return job.job_script(database, as_duration(every), native_onnx=native_onnx)
        return job.install_job(database, as_duration(every), native_onnx=native_onnx)

    @command
    def doctor(self) -> list[Check]:
        """Check the set-up, and name the fix for each problem. The exit status is 1 if there is any."""
        from dbml.operations.doctor import doctor

        return doctor(self.database)

    @command
    def uninstall(self, *, yes: bool = False, schema: str | None = None) -> Removal:
        """Remove dbml's tables, views and job, with all their data. Nothing else is touched.

        Args:
            yes: Do not ask first.
            schema (S): dbml's own schema. Once it exists, commands find it.
        """
        from dbml.operations.uninstall import uninstall

        database = self._in_schema(schema)
        if not yes:
            plan = uninstall(database, dry_run=True)
            question = f"Delete {len(plan.tables)} tables and {len(plan.views)} views, with the log and models, from"
            if not is_confirmed(f"{question} {plan.database}?"):
                raise DbmlError("Nothing was removed. Answer y, or give --yes.")
        return uninstall(database)
