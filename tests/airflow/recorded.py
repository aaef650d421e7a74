"""Airflow's tables, with the rows that `make airflow` recorded from real servers."""

import json
from datetime import datetime, timedelta
from pathlib import Path

from tests.support.live import Source

RECORDINGS = {path.stem: path for path in sorted((Path(__file__).parent / "recordings").glob("*.jsonl"))}
# These were recorded with the DAGs' serialized forms, and with the types that Airflow gives its columns on MySQL.
WHOLE = ["2.11", "3.4"]


class Airflow(Source):
    @property
    def dialect(self):
        return getattr(self.owner.dialect, "name", self.owner.dialect)

    def create(self, version):
        """Make the tables, and return each recorded state of their rows."""
        self.columns, rows, states = {}, [], []
        for action, *line in map(json.loads, RECORDINGS[version].read_text().splitlines()):
            if action == "table":
                table, self.columns[table] = line[0], line[1]
                is_mysql = self.dialect == "mysql"
                column = ("`{}` {} null" if is_mysql else '"{}" {}').format
                kinds = line[2] if is_mysql else line[1]
                self.run(f"create table {table} ({', '.join(map(column, kinds, kinds.values(), strict=True))})")
            elif action == "commit":
                states.append(list(rows))
            else:
                (rows.append if action == "insert" else rows.remove)(line)
        return states

    def show(self, state):
        for table, columns in self.columns.items():
            self.run(f"delete from {table}")
            if rows := [
                list(map(self._stored, columns.values(), row, strict=True)) for name, *row in state if name == table
            ]:
                self.insert(table, *rows)

    def _stored(self, kind, text):
        if text and kind == "timestamptz" and self.dialect == "mysql":
            # The server's clock is nine hours ahead.
            return datetime.fromisoformat(text).replace(tzinfo=None) + timedelta(hours=9)
        if text and kind == "timestamptz" and self.dialect == "sqlite":
            return text.removesuffix("+00")
        if text and kind == "uuid":
            return text.replace("-", "")
        return text == "true" if kind == "bool" else text

    def results(self):
        cases = self.query("select process, case_id, state, error_count from dbml_cases order by 1")
        return cases, self.query("select process, activity, attempt_count, error_count from dbml_steps order by 1, 2")
