"""Reads a preset: a SQL file with a select for each kind of input that it gives. docs/attach.md has the format."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from jinja2 import TemplateError

from dbml.database.statements import BLOCK_START, SQL_ROOT, split_statements, sql_environment
from dbml.errors import DbmlError
from dbml.sources.presets.finding import all_presets, preset_named
from dbml.sources.presets.preset import Preset

FOLDER = SQL_ROOT / "presets"
BLOCKS = ("events", "order", "schedules", "dependencies", "warnings", "settled", "dags")


@dataclass(frozen=True)
class SqlPreset:
    name: str
    source: str
    # Set if its events are a system's own columns, which that system's preset reads.
    system: type[Preset] | None = None

    def setting(self, name: str) -> list[str]:
        """The words of a header line such as `-- tables: a, b`."""
        return " ".join(re.findall(rf"^-- {name}: (.+)$", self.source, re.MULTILINE)).replace(",", " ").split()

    def selects(
        self,
        dialect: str,
        renamed: Mapping[str, str],
        columns: Mapping[str, list[str]],
        indexed: Collection[str] = (),
        settled: Collection[object] = (),
    ) -> dict[str, str]:
        """Each block's select. `renamed` gives tables other names, and `columns` lists those of each table found.

        `indexed` has the columns that lead an index of the first table, and `settled` what that block selected.
        """
        preamble, *parts = BLOCK_START.split(self.source)
        blocks = dict(zip(parts[::2], (preamble + body for body in parts[1::2]), strict=True)) or {"events": preamble}
        selects = {}
        for block, source in blocks.items():
            try:
                statements = split_statements(
                    sql_environment(dialect)
                    .from_string(source)
                    .render(columns=columns, indexed=indexed, settled=settled)
                )
            except TemplateError as error:
                raise DbmlError(f"The preset {self.name} cannot be read: {error}") from None
            if block not in BLOCKS or len(statements) > 1:
                raise DbmlError(
                    f"The preset {self.name} has a wrong block, {block}. Each holds one select, and is named one of "
                    f"{', '.join(BLOCKS)}."
                )
            if statements:
                selects[block] = re.sub(
                    r"\b((?:from|join)\s+)([\w.]+)",
                    lambda match: match[1] + renamed.get(match[2], match[2]),
                    statements[0],
                    flags=re.IGNORECASE,
                )
        if not selects:
            raise DbmlError(
                f"The preset {self.name} does not read {dialect} databases. Name its own with --source-url."
            )
        return selects


def preset_names() -> list[str]:
    return sorted(
        {path.stem for path in FOLDER.glob("*.sql")}
        | {name for name, system in all_presets().items() if system.sql or system.is_plain}
    )


def find_preset(name_or_path: str, dialect: str | None = None) -> SqlPreset:
    """A SQL file that is written for the dialect wins, since the in-database job can run it too."""
    name = name_or_path.lower().replace("-", "_")
    path = FOLDER / f"{name}.sql" if name in preset_names() else Path(name_or_path)
    if system := preset_named(name):
        if not system.sql:
            raise DbmlError(f"{system.title} keeps no table to attach. Load its files with `dbml load`.")
        if not path.is_file() or (dialect and f'dialect == "{dialect}"' not in path.read_text(encoding="utf-8")):
            return SqlPreset(name, system.sql, system)
    if not path.is_file():
        raise DbmlError(f"There is no preset {name_or_path!r}. Give a file, or one of {', '.join(preset_names())}.")
    try:
        return SqlPreset(path.stem, path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise DbmlError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
