"""The commands that score open cases and show the results: score, run and status; and the reading of views."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from annotated_types import Ge

from dbml.api.calls import Commands, Duration, Time, as_duration, as_signed_duration, as_time, command
from dbml.errors import DbmlError

if TYPE_CHECKING:
    import pandas as pd

    from dbml.forecast.what_if import WhatIf
    from dbml.monitoring.board import Board
    from dbml.monitoring.core import Tick
    from dbml.monitoring.process_view import ProcessView


class MonitoringCommands(Commands):
    @command
    def score(self, *, as_of: Time | None = None, engine: Literal["onnx", "sql"] = "onnx") -> Tick:
        """Run one tick: refresh, then predict when each open case will finish.

        Args:
            as_of: Score as if it were this time.
            engine: Run the model in ONNX Runtime, or as SQL inside the database.

        Examples:
            $ dbml score --as-of 2024-06-01T05:00
        """
        from dbml.monitoring.tick import score

        return score(self.database, as_time(self.database, as_of), engine=engine)

    @command
    def run(self, *, every: Duration = "1m") -> None:
        """Keep ticking until stopped.

        Args:
            every: The time between ticks.
        """
        import logging

        from dbml.operations import scheduler

        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        logging.getLogger("dbml").setLevel(logging.INFO)
        scheduler.run(self.database, as_duration(every))

    @command
    def status(
        self, process: str | None = None, *, what_if: Mapping[str, Duration] | None = None, all: bool = False
    ) -> Board | ProcessView | WhatIf:
        """Show the open cases and the runs that wait, as of the latest tick, trouble first.

        Args:
            process ([PROCESS]): Explain this process's critical path, and list its steps' ETAs.
            what_if (PROCESS=+30m): Show what a delay (+) or less work (-) in a PROCESS or a PROCESS/STEP would do.
            all: Print every run that is due within a day, and every step. JSON and Python always have them all.

        Examples:
            $ dbml status daily_report --what-if load_orders=+30m
            >>> db.status("daily_report", what_if={"load_orders": "30m"})
        """
        from dbml.monitoring.board import read_board
        from dbml.monitoring.process_view import read_process

        if what_if:
            from dbml.forecast.what_if import what_if as suppose

            delays = {name: as_signed_duration(delay) for name, delay in what_if.items()}
            return suppose(self.database, delays, process)
        return read_board(self.database) if process is None else read_process(self.database, process)

    @command
    def read(
        self,
        view: str,
        *,
        columns: Sequence[str] | None = None,
        limit: Annotated[int, Ge(0)] | None = None,
        **filters: object,
    ) -> pd.DataFrame:
        """A report view, with the same types on every database. The read-only BI role may call this.

        `_at` columns are UTC times, `_local` and `_date` ones have no zone, `is_` ones are booleans, whole numbers are
        nullable, and names and case ids are text.

        Args:
            view: Such as dbml_predictions or dbml_cases.
            columns: Only these columns.
            limit: At most this many rows.
            filters: For a column, the value to keep: None for null, a list for any of several, or a slice for a range
                that leaves out its end.

        Examples:
            >>> db.read("dbml_predictions", process="orders")
            >>> db.read("dbml_cases", state=["failed", "blocked"], started_at=slice("2024-06-01", None))
        """
        from dbml.api.frames import read_view

        return read_view(self.database, view, columns, limit, filters)

    @command
    def predict_case(self, process: str, events: pd.DataFrame, *, as_of: Time | None = None) -> pd.DataFrame:
        """What a tick would predict for an open case that is not in the log, as a row of dbml_predictions.

        Nothing is stored.

        Args:
            process: A process that dbml has a history of.
            events: A row per event: occurred_at, and any of activity, event_type, row_count and attributes.
            as_of: By default, the time of the last event.
        """
        from dbml.api.frames import records_of, typed_frame
        from dbml.api.partial_case import predict_partial_case

        rows = records_of(events)
        case_ids = {row.get("case_id") for row in rows}
        if len(case_ids) != 1:
            raise DbmlError(f"The events must be those of one case, but are of {len(case_ids)}.")
        (case_id,) = case_ids
        prediction = predict_partial_case(self.database, process, rows, as_time(self.database, as_of), case_id)
        row = {**prediction, "case_id": case_id, "case_key": None}
        return typed_frame(list(row), [list(row.values())])
