"""The selects that read a user's table, in SQLAlchemy Core, so that they serve any database.

A row's *place* is its value in the table's order. `starts` are the places at which neighbouring row ranges begin, and
then the one at which the last ends. None stands for either end of the table.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.types import NullType

from dbml.database.statements import DIALECTS, sql_environment
from dbml.sources.files.text import value_text
from dbml.sources.live.definition import TIME_KINDS, ColumnKind, FollowedTable, Log

CELL_LENGTH = 1000
# Those that can run the in-database job. sql/attach/ has a file of macros for each.
JOB_DIALECTS = ("postgresql", "oracle")
# Drivers cannot load `infinity` and its like.
REAL_TIMES = datetime.fromisoformat("1900-01-01"), datetime.fromisoformat("9000-01-01")

type Expression = sa.ColumnElement[Any]
type Select = sa.Select[*tuple[Any, ...]]


def quoted(name: str, dialect: sa.Dialect) -> str:
    opening, closing = dialect.identifier_preparer.initial_quote, dialect.identifier_preparer.final_quote
    return opening + name.replace(closing, closing * 2) + closing


def without_binds(sql: str) -> str:
    """A colon in a user's text must not be taken for a bind parameter."""
    return sql.replace(":", r"\:")


def macros(file: str, dialect: str) -> Any:
    return sql_environment(dialect).get_template(f"attach/{file}.sql").module


def select_from(relation: str, where: str | None, *columns: Any) -> Select:
    select = sa.select(*columns or [sa.text("*")]).select_from(sa.text(without_binds(f"{relation} src")))
    return select.where(sa.text(without_binds(f"({where}\n)"))) if where else select


def first_rows_text(relation: str, where: str | None, count: int, dialect: sa.Dialect) -> str:
    """As text to store, with its colons escaped."""
    named = type(dialect)(paramstyle="named")  # type: ignore[call-arg]
    select = select_from(relation, where).limit(count)
    return without_binds(str(select.compile(dialect=named, compile_kwargs={"literal_binds": True})))


def _plain_value(value: Any, kind: ColumnKind) -> Any:
    match value:
        case datetime(tzinfo=None) if kind == "zoned":
            return value.replace(tzinfo=UTC)
        # MySQL's zero date, which stands for none, and its BIT.
        case str() if kind in TIME_KINDS and value.startswith("0000-00-00"):
            return None
        case bytes() if len(value) == 1:
            return value[0]
    return value


class Selects:
    """Those that give rows give each one's range number, its place, and then its cells."""

    def __init__(self, table: FollowedTable, dialect: sa.Dialect) -> None:
        self.table, self.dialect = table, dialect
        self.kinds = [table.kinds[name] for name in table.selected]
        self.order = self._column(table.order)
        self.place = self._value(table.order)
        if table.kinds.get(table.order) in TIME_KINDS:
            self.place = sa.case((self.place.between(*REAL_TIMES), self.place))

    def counts(self, starts: Sequence[Any]) -> Select:
        numbered = self._places(self._range_number(starts).label("range_number"), starts).subquery("numbered")
        return sa.select(numbered.c.range_number, sa.func.count()).group_by(numbered.c.range_number)

    def cuts(self, starts: Sequence[Any]) -> Select:
        """Where to cut a range that has outgrown a slice. Rows of one place stay together."""
        place = self._places(self.place.label("place"), starts).subquery("placed").c.place
        rank = sa.func.row_number().over(order_by=place).label("place_rank")
        first = sa.func.first_value(place).over(order_by=place).label("first_place")
        ranked = sa.select(place, rank, first).where(place.is_not(None)).subquery("ranked").c
        is_cut = ((ranked.place_rank - 1) % self.table.slice_rows == 0) & (ranked.place > ranked.first_place)
        return sa.select(ranked.place).distinct().where(is_cut).order_by(ranked.place)

    def rows(self, starts: Sequence[Any] = (None, None)) -> Select:
        spelled = self._text if isinstance(self.table, Log) and self.dialect.name in DIALECTS else self._value
        columns = [self._range_number(starts), self.place, *map(spelled, self.table.selected)]
        labelled = (column.label(f"cell_{number}") for number, column in enumerate(columns))
        select = select_from(self.table.relation, self.table.where, *labelled)
        return select.where(*self._within(starts)).order_by(self.order)

    def cells(self, values: Sequence[Any]) -> tuple[Any, ...]:
        """Of such a row. A database that is only a source is not asked for text, which each spells its own way."""
        if self.dialect.name in DIALECTS:
            return tuple(values)
        cells = map(_plain_value, values, self.kinds, strict=True)
        if not isinstance(self.table, Log):
            return tuple(cells)
        return tuple(
            None if cell is None else str(cell) if type(cell) is datetime else value_text(cell) for cell in cells
        )

    def rows_at(self, places: Sequence[Any]) -> Select:
        return self.rows().where(self.order.in_([self._bound(self.table.order, place) for place in places]))

    def rows_since(self, name: str, value: Any) -> Select:
        # Sorted by the order, they would tempt the planner away from the index on this column.
        return self.rows().where(self._column(name) >= self._bound(name, value)).order_by(None)

    def example(self, name: str) -> Select:
        column = self._column(name)
        return select_from(self.table.relation, None, column).where(column.is_not(None)).limit(1)

    def _places(self, column: Expression, starts: Sequence[Any]) -> Select:
        relation, where = (self.table.places, None) if self.table.places else (self.table.relation, self.table.where)
        return select_from(relation, where, column).where(*self._within(starts))

    def _within(self, starts: Sequence[Any]) -> list[Expression]:
        """The table's first range also takes the rows with no place."""
        low, high = (self._bound(self.table.order, place) for place in (starts[0], starts[-1]))
        if starts[0] is not None:
            return [self.order >= low] + [self.order < high] * (starts[-1] is not None)
        return [(self.order < high) | self.order.is_(None)] * (starts[-1] is not None)

    def _range_number(self, starts: Sequence[Any]) -> Expression:
        later: list[tuple[Expression, Expression]] = [
            (self.order >= self._bound(self.table.order, starts[number]), sa.literal_column(str(number)))
            for number in range(len(starts) - 2, 0, -1)
        ]
        return sa.case(*later, else_=sa.literal_column("0")) if later else sa.literal_column("0")

    def _column(self, name: str) -> Expression:
        return sa.literal_column(f"src.{quoted(name, self.dialect)}")

    def _value(self, name: str) -> Expression:
        """Oracle's driver drops a time's zone."""
        is_dropped = self.dialect.name == "oracle" and self.table.kinds.get(name) == "zoned"
        return sa.func.sys_extract_utc(self._column(name)) if is_dropped else self._column(name)

    def _bound(self, name: str, value: Any) -> Expression:
        kind = self.table.kinds.get(name)
        if self.dialect.name != "oracle" or kind not in {"zoned", "plain"}:
            return sa.bindparam(None, value, NullType())
        time = sa.cast(sa.bindparam(None, value, sa.TIMESTAMP()), sa.TIMESTAMP)
        return sa.func.from_tz(time, sa.literal_column("'UTC'")) if kind == "zoned" else time

    def _text(self, name: str) -> Expression:
        """A log's rows are known by their text, so Python and the in-database job must spell it alike."""
        if self.dialect.name not in JOB_DIALECTS:
            return sa.cast(self._column(name), sa.Text)
        native = macros(f"_{self.dialect.name}", self.dialect.name)
        text = native.as_text(f"src.{quoted(name, self.dialect)}", self.table.kinds[name])
        return sa.literal_column(f"substr({text}, 1, {CELL_LENGTH})")
