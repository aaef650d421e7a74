"""Finds the files in sql/ and renders them for a dialect.

A file's name says what it is:

- `dbml_work_*.sql`: a select whose rows are kept in a temporary table of that name, private to a connection.
  It takes no bind parameters, and a `-- key: a, b` line gives the columns to index.
- `dbml_*.sql`: a view of that name.
- `_*.sql`: macros for other files to import.
- anything else: statements, each ended by `;`. A `-- name: x` line starts a block, addressed as `folder/file#x`.

Comments stand on lines of their own.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files
from itertools import takewhile
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

DIALECTS = ("sqlite", "postgresql", "oracle")
SQL_ROOT = Path(str(files("dbml.sql")))
WORK_PREFIX = "dbml_work_"
LOGIC_PREFIX = "dbml_logic_"
CACHE_RULE_FILES = ("_common", "dialects/", "events/", "steps/", "cases/", "statistics/")
# Stands for :now_ms in statements that are stored for the in-database job.
NOW_MARK = "{dbml now_ms}"

BLOCK_START = re.compile(r"^-- name: (\w+)$", re.MULTILINE)
COMMENT_LINE = re.compile(r"^[ \t]*(--.*)?\n", re.MULTILINE)
BIND = re.compile(r"(?<![:\w\\]):(\w+)")
STATEMENT_END = re.compile(r";[ \t]*$", re.MULTILINE)


@cache
def render(name: str, dialect: str, **names: str | tuple[str, ...]) -> tuple[str, ...]:
    """The statements of `folder/file` or `folder/file#block`. `names` are quoted identifiers, which cannot be bound."""
    file, _, block = name.partition("#")
    source = _source(file)
    if block:
        preamble, *names_and_bodies = BLOCK_START.split(source)
        source = preamble + names_and_bodies[names_and_bodies.index(block) + 1]
    return split_statements(sql_environment(dialect).from_string(source).render(names))


def render_select(name: str, dialect: str) -> str:
    """The select behind a view or work table."""
    (select,) = render(_select_files()[name], dialect)
    return select


@cache
def render_macro(macro: str, dialect: str, *arguments: str) -> tuple[str, ...]:
    """The statements that a macro such as `fill` or `clear` expands to."""
    return split_statements(
        sql_environment(dialect).from_string("{{ " + macro + "(*arguments) }}").render(arguments=arguments)
    )


def replace_binds(statement: str, replacement: Callable[[str], str]) -> str:
    """The statement as the database would get it, with the text for each bind parameter's name in its place."""
    return BIND.sub(lambda bind: replacement(bind[1]), statement).replace(r"\:", ":")


def statement_names() -> list[str]:
    """Every name that `render` takes, apart from views and work tables."""
    names: list[str] = []
    for file in _files():
        if not file.startswith("dialects/") and not Path(file).name.startswith(("_", "dbml_")):
            names += [f"{file}#{block}" for block in BLOCK_START.findall(_source(file))] or [file]
    return names


def view_names(dialect: str) -> list[str]:
    """Every view, each after those that it reads."""
    return _in_reading_order([name for name in _select_files() if not name.startswith(WORK_PREFIX)], dialect)


def report_names() -> list[str]:
    """The public views."""
    return sorted(name for name, file in _select_files().items() if file.startswith("reports/"))


def leading_comment(name: str) -> str:
    """What the top of a view's file says about it."""
    lines = takewhile(lambda line: line.startswith("-- "), _source(_select_files()[name]).splitlines())
    return " ".join(line.removeprefix("-- ") for line in lines)


def work_table_names(dialect: str) -> list[str]:
    """Every work table, each after those that it reads."""
    return _in_reading_order([name for name in _select_files() if name.startswith(WORK_PREFIX)], dialect)


@cache
def installed_sql_checksum() -> str:
    """Changes with any SQL, since views and the stored procedure hold copies: the database then needs `dbml migrate`.

    Its first 32 characters change only with the rules behind the caches, which must then be rebuilt.
    """
    cache_rules = [file for file in _files() if file.startswith(CACHE_RULE_FILES)]
    return "".join(
        hashlib.sha256("".join(COMMENT_LINE.sub("", _source(file)) for file in part).encode()).hexdigest()[:32]
        for part in (cache_rules, _files())
    )


@cache
def _files() -> list[str]:
    return sorted(path.relative_to(SQL_ROOT).with_suffix("").as_posix() for path in SQL_ROOT.rglob("*.sql"))


@cache
def _select_files() -> dict[str, str]:
    return {Path(file).name: file for file in _files() if Path(file).name.startswith("dbml_")}


def _source(file: str) -> str:
    return (SQL_ROOT / f"{file}.sql").read_text(encoding="utf-8")


def split_statements(script: str) -> tuple[str, ...]:
    return tuple(filter(None, (part.strip() for part in STATEMENT_END.split(COMMENT_LINE.sub("", script + "\n")))))


def _work_table_key(name: str) -> str:
    return "".join(re.findall(r"^-- key: (.+)$", _source(_select_files()[name]), re.MULTILINE))


def _in_reading_order(names: list[str], dialect: str) -> list[str]:
    mentions = {name: set(re.findall(r"\bdbml_\w+", render_select(name, dialect))) for name in names}
    reads = {name: [other for other in names if other in mentions[name] - {name}] for name in names}
    return list(TopologicalSorter(reads).static_order())


@cache
def sql_environment(dialect: str) -> Environment:
    # No escaping: the output is SQL, and users' text reaches it only through bind parameters.
    environment = Environment(loader=FileSystemLoader(SQL_ROOT), undefined=StrictUndefined, autoescape=False)  # noqa: S701
    environment.globals.update(
        dialect=dialect,
        select_of=lambda name: render_select(name, dialect),
        key_of=_work_table_key,
        run=lambda name, **names: "".join(f"{statement};\n" for statement in render(name, dialect, **names)),
    )
    for macros in (f"dialects/{dialect if dialect in DIALECTS else 'other'}.sql", "_common.sql"):
        exported = vars(environment.get_template(macros).module)
        environment.globals.update({name: value for name, value in exported.items() if not name.startswith("_")})
    return environment
