"""The commands that bring rows in: load, attach and detach."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeGuard

from dbml.api.calls import Commands, Duration, File, as_duration, command
from dbml.errors import DbmlError
from dbml.sources.live.definition import DEFAULT_SLICE_ROWS, DEFAULT_TIMEOUT, AttachOptions
from dbml.sources.options import DateOrder, LoadOptions
from dbml.terminal import progress_bar

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from dbml.sources.live.registry import Listing
    from dbml.sources.reports import LoadReport

FRAME_NAME = "DataFrame"
WHAT_LOADS = "load takes one or more paths, or one DataFrame. Join several frames with pandas.concat."
TIMEOUT = f"{DEFAULT_TIMEOUT.seconds}s"


@dataclass(frozen=True)
class Detachment:
    name: str
    is_forgotten: bool


class SourceCommands(Commands):
    @command
    def load(
        self,
        *files: File | Iterable[File] | pd.DataFrame | pa.Table,
        kind: str = "events",
        preset: str | None = None,
        map: Mapping[str, str] | None = None,
        status: Mapping[str, str] | None = None,
        process: str | None = None,
        timezone: str | None = None,
        closed: bool = False,
        date_order: DateOrder | None = None,
        decimal: Literal[".", ","] | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        dry_run: bool = False,
    ) -> LoadReport:
        """Load files and refresh the views. Either every file loads, or none does.

        Args:
            files (FILE...): CSV, Parquet, Excel, JSON or XES; gzipped too, or a folder. In Python, also a DataFrame.
            kind (KIND): What the rows are: events, schedules, measures, incidents, ...
            preset (P): The system that wrote the files, such as slurm, or none. Default: by their columns.
            map (FIELD=COLUMN): A field's column. DATE+TIME joins two; nothing means none.
            status (TEXT=MEANING): A status's meaning, as in KO=error.
            process: The process of every row. Default: its column, or the file's undated name.
            timezone (ZONE): The zone of times that name none. Default: the database's.
            closed: The log has no closing rows, so judge from each case's steps how it ended.
            date_order: How to read 01/02/2024, if no date shows it.
            decimal: The decimal mark, if the file does not show it.
            encoding: Such as cp1252. Default: detected.
            sheet: The sheet of a workbook, if several fit.
            dry_run: Show how the rows are understood, and write nothing.

        Examples:
            $ dbml load runs.csv --map occurred_at=dt_mod --timezone Europe/Rome --closed
            >>> db.load(frame, process="orders", map={"occurred_at": "dt_mod"}, closed=True)
        """
        import pandas as pd
        import pyarrow as pa

        from dbml.sources.load import load_files, load_table

        options = LoadOptions(
            kind=kind,
            columns=_by_field(map),
            statuses=status or {},
            process=process,
            timezone=timezone,
            closed=closed,
            date_order=date_order,
            decimal=decimal,
            encoding=encoding,
            sheet=sheet,
            preset=preset,
        )
        if len(files) == 1 and isinstance(files[0], pd.DataFrame | pa.Table):
            return load_table(self.database, files[0], process or FRAME_NAME, options, dry_run=dry_run)
        paths = [_path(path) for file in files for path in (file if _is_group(file) else [file])]
        if not paths:
            raise DbmlError(WHAT_LOADS)
        with progress_bar() as progress:
            return load_files(self.database, paths, options, dry_run=dry_run, progress=progress)

    @command
    def attach(
        self,
        name: str | None = None,
        *,
        preset: str | None = None,
        table: str | None = None,
        kind: str | None = None,
        map: Mapping[str, str] | None = None,
        status: Mapping[str, str] | None = None,
        where: str | None = None,
        process: str | None = None,
        timezone: str | None = None,
        date_order: DateOrder | None = None,
        decimal: Literal[".", ","] | None = None,
        source_url: str | None = None,
        timeout: Duration = TIMEOUT,
        slice_rows: int = DEFAULT_SLICE_ROWS,
        dry_run: bool = False,
    ) -> LoadReport | list[Listing]:
        """Follow a live table, read-only: its history now, and its changes at every tick.

        Args:
            name ([NAME]): With no name, list what is attached.
            preset (P): airflow, pg_cron, sql_server_agent, another of docs/schedulers.md, or a SQL file.
            table (T): TABLE or SCHEMA.TABLE. Default: NAME.
            kind (KIND): What the rows are, as for load. Default: events.
            map (FIELD=COLUMN): A field's column; also row_key, row_order and changed_at.
            status (TEXT=MEANING): A status's meaning, as in KO=error. No text is null.
            where (SQL): Follow only the rows that meet this condition.
            process: The process of every row. Default: its column, or NAME.
            timezone (ZONE): Needed if the times name no zone.
            date_order: With a source URL: how to read the text 01/02/2024.
            decimal: The decimal mark of measures that are held as text.
            source_url (URL): The table's database, if not dbml's. No password is stored.
            timeout: How long a tick waits for this source.
            slice_rows: Each tick checks three slices of this many old rows for changes.
            dry_run: Show how the rows are understood, and write nothing.

        Examples:
            $ dbml attach etl --table ops.job_log --map occurred_at=dt_mod --timezone Europe/Rome
        """
        from dbml.sources.live.attach import attach
        from dbml.sources.live.registry import list_attachments

        if name is None:
            if preset or table or source_url or map:
                raise DbmlError("`attach` needs a name for the source, as in: dbml attach etl --table job_log.")
            return list_attachments(self.database)
        options = AttachOptions(
            preset=preset,
            table=table,
            kind=kind,
            columns=_by_field(map),
            statuses=status or {},
            where=where,
            process=process,
            timezone=timezone,
            date_order=date_order,
            decimal=decimal,
            source_url=source_url,
            timeout=as_duration(timeout),
            slice_rows=slice_rows,
        )
        return attach(self.database, name, options, dry_run=dry_run)

    @command
    def detach(self, name: str, *, forget: bool = False) -> Detachment:
        """Stop following a table. What was read from it stays.

        Args:
            forget: Also delete its rows from dbml, even those that the source has purged.
        """
        from dbml.sources.live.registry import detach

        detach(self.database, name, forget=forget)
        return Detachment(name, forget)


def _is_group(file: object) -> TypeGuard[Iterable[object]]:
    """An open file, a dict and a frame can be iterated too, but not over paths."""
    is_content = isinstance(file, str | Mapping) or hasattr(file, "columns") or hasattr(file, "read")
    return isinstance(file, Iterable) and not is_content


def _path(file: object) -> Path:
    if not isinstance(file, str | PathLike):
        raise DbmlError(WHAT_LOADS)
    return Path(file).expanduser()


def _by_field(columns: Mapping[str, str] | None) -> dict[str, str]:
    return {field.lower(): column for field, column in (columns or {}).items()}
