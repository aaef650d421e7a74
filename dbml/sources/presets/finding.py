"""Finds the presets, the one that a source fits, and the files of a folder."""

import importlib
import pkgutil
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

from dbml.errors import DbmlError
from dbml.sources.files.text import TextTable
from dbml.sources.options import LoadOptions
from dbml.sources.presets import systems
from dbml.sources.presets.cells import plain_names
from dbml.sources.presets.preset import Preset

LOG_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".ods", ".xes"}
# A --map of any other field says that the user reads the file in a way of their own.
NAMING_FIELDS = {"process", "case_id", "activity", "row_count"}


@cache
def all_presets() -> dict[str, type[Preset]]:
    modules = {
        found.name: importlib.import_module(f"{systems.__name__}.{found.name}")
        for found in pkgutil.iter_modules(systems.__path__)
    }
    return {
        name: value
        for name, module in modules.items()
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Preset) and value.__module__ == module.__name__
    }


def name_of(preset: type[Preset]) -> str:
    return preset.__module__.rpartition(".")[2]


def preset_named(name: str) -> type[Preset] | None:
    return all_presets().get(name.lower().replace("-", "_"))


def preset_columns() -> set[str]:
    return {name for preset in all_presets().values() for need in preset.needs for name in need.split()}


def recognise(table: TextTable, options: LoadOptions) -> tuple[type[Preset] | None, TextTable]:
    """The preset to read it with, and the table with what was looked at put back."""
    # One that only names a plain log comes last.
    presets = sorted(all_presets().values(), key=lambda preset: preset.is_plain)
    if table.first_document is not None:
        names: Iterable[str] = table.first_document
        fitting = [preset for preset in presets if preset.fits_document(table.first_document)]
    else:
        first = next(table.batches)
        names, table = first.cells.column_names, replace(table, batches=chain([first], table.batches))
        plain = plain_names(names)
        fitting = [preset for preset in presets if preset.fits(plain)]
    if options.preset:
        return _forced(options.preset, fitting, names), table
    if fitting and not NAMING_FIELDS.issuperset(options.columns):
        if not fitting[0].is_plain:
            table.notes.append(
                f"It looks like an export of {fitting[0].title}, but --map names a time or a status, so no preset was "
                f"taken. To use both, add --preset {name_of(fitting[0])}."
            )
        return None, table
    return next(iter(fitting), None), table


def _forced(name: str, fitting: list[type[Preset]], names: Iterable[str]) -> type[Preset] | None:
    preset = preset_named(name)
    if not preset and name != "none":
        raise DbmlError(f"there is no preset {name!r} for files. Give none, or one of {', '.join(all_presets())}.")
    if preset and preset not in fitting and not preset.is_plain:
        require_columns(preset, names)
    return preset


def require_columns(preset: type[Preset], names: Iterable[str]) -> None:
    plain = plain_names(names)
    missing = [need.split()[0] for need in preset.needs if not plain.keys() & plain_names(need.split())]
    if missing or not preset.needs:
        lack = f"has no {' or '.join(missing)}" if missing else "has other keys"
        raise DbmlError(
            f"the preset {name_of(preset)} does not fit: it {lack} (found: {', '.join(list(plain.values())[:30])}). "
            f"docs/schedulers.md says what to export from {preset.title}."
        )


def files_in(path: Path) -> list[Path]:
    """A folder gives the files that a system is known to write in it, or else every file that may be a log."""
    if not path.is_dir():
        return [path]
    patterns = [pattern for preset in all_presets().values() for pattern in preset.file_patterns]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    known = [file for file in files if any(map(file.match, patterns))]
    if found := known or [file for file in files if LOG_SUFFIXES.intersection(map(str.lower, file.suffixes))]:
        return found
    raise DbmlError(f"{path}: no file in this folder is named like a log. Name the files themselves.")
