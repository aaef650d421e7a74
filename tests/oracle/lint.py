"""What Oracle 19c refuses although the grammar accepts it, found in sqlglot's tokens and tree."""

import re
from itertools import pairwise

import sqlglot
from sqlglot import exp
from sqlglot.tokens import TokenType

from tests.oracle.vocabulary import FUNCTIONS, KEYWORDS, PSEUDOCOLUMNS, RESERVED, TYPES

LONGEST_NAME = 128
LONGEST_IN_LIST = 1000
# Other statements hold no expressions, or are PL/SQL, and are left to the grammar.
LINTED = re.compile(
    r"\s*(\(|(select|with|insert|update|delete|merge)\b|create\s+(or\s+replace\s+)?(global\s+temporary\s+)?(view|table)"
    r"|create\s+(unique\s+)?index|alter\s+table\s+\S+\s+add)",
    re.IGNORECASE,
)
PHRASES = {
    " :: ": "no :: casts",
    " % ": "no % operator; use mod()",
    " with recursive ": "no RECURSIVE keyword",
    " is distinct from ": "no IS DISTINCT FROM",
    " is not distinct from ": "no IS DISTINCT FROM",
    " if exists ": "no IF EXISTS",
    " if not exists ": "no IF EXISTS",
    " except ": "no EXCEPT; use MINUS or NOT EXISTS",
    " as materialized ": "no AS MATERIALIZED",
    " on conflict ": "no ON CONFLICT; use MERGE",
    " filter ( ": "no FILTER; use CASE inside the aggregate",
    " == ": "no == operator",
}
CONDITIONS = (exp.Predicate, exp.Connector, exp.Not, exp.Escape, exp.RegexpLike, exp.JSONExists)
NEEDS_ORDER = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Lag, exp.Lead, exp.Ntile, exp.PercentRank, exp.CumeDist)


def lint(statement, clob_columns=frozenset()):
    """Return the faults found, as messages."""
    tokens = sqlglot.tokenize(statement, read="oracle")
    quoted = (TokenType.STRING, TokenType.IDENTIFIER)
    words = ["?" if token.token_type in quoted else token.text.lower() for token in tokens]
    text = f" {' '.join(words)} "
    faults = [message for phrase, message in PHRASES.items() if phrase in text]
    if LINTED.match(text):
        try:
            tree = sqlglot.parse_one(statement, read="oracle")
        except sqlglot.ParseError as error:
            return [*faults, f"sqlglot cannot read it: {str(error).splitlines()[0]}"]
        if isinstance(tree, exp.Command):
            faults.append("sqlglot cannot read it")
        faults += _words_in_context(tree, tokens, words)
        for rule in (_names, _booleans, _selects, _expressions, _ctes, _writes):
            faults += rule(tree)
        faults += _clobs(tree, clob_columns)
    return sorted(set(faults))


def _words_in_context(tree, tokens, words):
    """Check the spellings that sqlglot's tree no longer shows."""
    names = {node.name.lower() for node in tree.find_all(exp.Table, exp.TableAlias)}
    for word, following in pairwise(words):
        if following == "(" and word[:1].isalpha() and word.split()[-1] not in FUNCTIONS | TYPES | KEYWORDS | names:
            yield f"{word}() is not among the allowed functions"
        if word == ":" and following in RESERVED:
            yield f"the bind name :{following} is a reserved word"
    position = {token.start: number for number, token in enumerate(tokens)}
    for alias in tree.find_all(exp.TableAlias):
        start = alias.this.meta.get("start") if alias.this else None
        if start and words[position[start] - 1] == "as":
            yield f"no AS before the table alias {alias.name}"
    for kind in tree.find_all(exp.DataType):
        if kind.is_type("boolean", "json", "bigint") or (kind.is_type("text") and "clob" not in words):
            yield f"no type {kind.this.name}"
        if kind.is_type("varchar") and not kind.expressions:
            yield "VARCHAR2 needs a length"
    if isinstance(tree, exp.Create) and tree.find(exp.Placeholder):
        yield "no binds in a definition"


def _names(tree):
    for name in tree.find_all(exp.Identifier):
        word = name.name.lower()
        has_level = word == "level" and tree.find(exp.Connect)
        is_pseudocolumn = isinstance(name.parent, exp.Column) and (word in PSEUDOCOLUMNS or has_level)
        if word in RESERVED and not name.quoted and not is_pseudocolumn:
            yield f"the name {word} is a reserved word"
        if len(word.encode()) > LONGEST_NAME:
            yield f"the name {word} is too long"


def _wants_condition(node):
    parent = node.parent
    if isinstance(parent, exp.Paren):
        return _wants_condition(parent)
    if isinstance(parent, exp.If):
        return node.arg_key == "this" and not (isinstance(parent.parent, exp.Case) and parent.parent.this)
    if isinstance(parent, exp.Join | exp.Merge | exp.When | exp.Connect):
        return node.arg_key in ("on", "condition", "connect", "start")
    holders = (exp.Where, exp.Having, exp.Connector, exp.Not, exp.Escape, exp.Check, exp.CheckColumnConstraint)
    return isinstance(parent, holders) and not (isinstance(parent, exp.Escape) and node.arg_key == "expression")


def _booleans(tree):
    for node in tree.walk():
        is_assignment = isinstance(node.parent, exp.Update) and node.arg_key == "expressions"
        if isinstance(node, exp.Boolean):
            yield "no TRUE or FALSE"
        elif isinstance(node, exp.Paren | exp.Any | exp.All) or is_assignment:
            continue
        elif isinstance(node, CONDITIONS) and not _wants_condition(node):
            yield f"a condition is not a value: {node.sql('oracle')[:80]}"
        elif not isinstance(node, CONDITIONS) and _wants_condition(node):
            yield f"a value is not a condition: {node.sql('oracle')[:80]}"


def _selects(tree):
    for select in tree.find_all(exp.Select):
        if not select.args.get("from_"):
            yield "a select needs FROM; use dual"
        if select.args.get("windows"):
            yield "no named WINDOW"
        if select.args.get("locks") and select.args.get("limit"):
            yield "no FETCH FIRST with FOR UPDATE"
        if len(select.expressions) > 1 and any(isinstance(item, exp.Star) for item in select.expressions):
            yield "* needs its table's name when other columns follow"
        yield from _grouping(select)
        shared = {name.name for join in select.args.get("joins") or [] for name in join.args.get("using") or []}
        for column in select.find_all(exp.Column):
            if shared and column.table and column.name in {*shared, "*"} and column.parent_select is select:
                yield f"{column.sql()} is in USING, so it takes no table name"
    if tree.find(exp.Limit):
        yield "no LIMIT; use FETCH FIRST"


def _grouping(select):
    aliases = {item.alias: item for item in select.expressions if isinstance(item, exp.Alias)}
    for key in select.args["group"].expressions if select.args.get("group") else []:
        if key.is_int:
            yield "no GROUP BY a position"
        is_alias = isinstance(key, exp.Column) and not key.table and key.name in aliases
        if is_alias and key.name not in {column.name for column in aliases[key.name].find_all(exp.Column)}:
            yield f"no GROUP BY the alias {key.name}"


def _is_interval(node):
    node = node.unnest()
    if isinstance(node, exp.Sub):  # by the project's naming, _at columns are timestamps
        return all(side.name.endswith("_at") for side in (node.left, node.right))
    return isinstance(node, exp.Interval) or node.name.lower() == "numtodsinterval"


def _expressions(tree):
    for node in tree.walk():
        match node:
            case exp.Extract() if node.name.lower() not in ("year", "month", "day", "hour", "minute", "second"):
                yield f"no EXTRACT of {node.name}"
            case exp.Avg() | exp.Sum() if _is_interval(node.this):
                yield "no AVG or SUM of an interval"
            case exp.Min() | exp.Max() if node.expressions:
                yield "MIN and MAX take one argument; use LEAST or GREATEST"
            case exp.Concat() if len(node.expressions) != 2:
                yield "CONCAT takes two arguments"
            case exp.Window() if not node.args.get("order") and (
                isinstance(node.this, NEEDS_ORDER) or node.args.get("spec")
            ):
                yield "this window needs ORDER BY"
            case exp.EQ() | exp.NEQ() if _wants_condition(node) and exp.Literal.string("") in (node.left, node.right):
                yield "'' is null, so comparing with it never matches"
            case exp.LT() | exp.LTE() | exp.GT() | exp.GTE() if isinstance(node.left, exp.Tuple):
                yield "rows cannot be compared by order"
            case exp.In() if len(node.expressions) > LONGEST_IN_LIST:
                yield "an IN list holds at most 1,000 items"
            case exp.Values() if len(node.expressions) > 1 or not isinstance(node.parent, exp.Insert):
                yield "VALUES gives one row, to an INSERT"


def _ctes(tree):
    for cte in tree.find_all(exp.CTE):
        if cte.find_ancestor(exp.CTE):
            yield f"the WITH of {cte.alias} is nested in another"
        if isinstance(cte.parent.parent, exp.Insert | exp.Update | exp.Delete | exp.Merge):
            yield "WITH belongs to the select, not before the statement"
        references = [table for table in cte.this.find_all(exp.Table) if table.name == cte.alias]
        if not references:
            continue
        if not cte.args["alias"].columns:
            yield f"the recursive {cte.alias} needs a column list"
        if len(references) > 1 or not isinstance(cte.this, exp.Union) or cte.this.args.get("distinct"):
            yield f"the recursive {cte.alias} needs UNION ALL and one reference to itself"
        branch = references[0].parent_select
        has_aggregate = any(
            not call.find_ancestor(exp.Window) for item in branch.expressions for call in item.find_all(exp.AggFunc)
        )
        if branch.args.get("distinct") or branch.args.get("group") or has_aggregate:
            yield f"the recursive branch of {cte.alias} cannot group or use DISTINCT"


def _writes(tree):
    if isinstance(tree, exp.Update) and tree.args.get("from_"):
        yield "no UPDATE ... FROM; use MERGE"
    if isinstance(tree, exp.Merge):
        target = tree.this.alias_or_name
        keys = {column.name for column in tree.args["on"].find_all(exp.Column) if column.table in ("", target)}
        for update in tree.find_all(exp.Update):
            for name in keys & {assignment.left.name for assignment in update.expressions}:
                yield f"MERGE cannot update {name}, which is in ON"


def _clobs(tree, clob_columns):
    for column in tree.find_all(exp.Column):
        if column.name not in clob_columns:
            continue
        node = column.parent if isinstance(column.parent, exp.Alias) else column
        parent = node.parent
        comparisons = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.In, exp.Between)
        is_compared = isinstance(parent, comparisons) and _wants_condition(parent)
        is_sorted = isinstance(parent, exp.Group | exp.Ordered | exp.Min | exp.Max | exp.Count | exp.Distinct)
        is_deduplicated = isinstance(parent, exp.Select) and any(
            query.args.get("distinct") for query in (parent, parent.parent) if isinstance(query, exp.Query)
        )
        if is_compared or is_sorted or is_deduplicated or node.arg_key == "partition_by":
            yield f"the CLOB {column.name} cannot be compared, grouped, counted or sorted"
