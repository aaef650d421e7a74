"""The checker itself. The statements are model-labelled from Oracle's documented rules, not run on a server."""

import pytest

from tests.oracle.lint import lint

CLOBS = {"attributes"}

VALID = [
    "select 1 from dual",
    "select t.*, case when a > 1 and not exists (select 1 from u) then 1 else 0 end as is_big from t",
    "select case a when 1 then 'limit % ::' end, cast(a as varchar2(20)), cast(a as double precision) from t",
    "select trunc(a) as a, count(*) from t where b is not null and c like 'x!_' escape '!' group by a",
    "select sum(a) over (partition by b order by c rows between unbounded preceding and current row) from t",
    "select percentile_cont(0.5) within group (order by a), extract(hour from max(b)) from t",
    "select a from t where (a, b) in (select a, b from u) order by a nulls last fetch first 3 rows only",
    "select x.b from t cross apply (select b from u where u.a = t.a order by b fetch first 1 rows only) x",
    "select x.b from t, lateral (select b from u where u.a = t.a) x",
    "select level from dual connect by level <= 3",
    "select attributes from t where attributes is not null union all select attributes from u",
    "with r (n) as (select 1 from dual union all select n + 1 from r where n < :most) select n from r",
    "insert into t (a) with c as (select a from u) select a from c",
    "update t set a = 1, attributes = :attributes, b = '' where c = :c",
    "merge into t using (select :a as a, :b as b from dual) s on (t.a = s.a)"
    " when matched then update set b = s.b when not matched then insert (a, b) values (s.a, s.b)",
    "create or replace view v as select x.a from (select a from t) x left join u on u.a = x.a",
    "create table t (a number(19) not null, b varchar2(9 char), c clob, constraint k primary key (a), check (a > 0))",
    "create global temporary table w on commit preserve rows as select a from t where 1 = 0",
    "create unique index i on t (a, b)",
    "alter table t add b smallint",
    "drop view v",
    "lock table t in exclusive mode",
    "begin execute immediate 'drop table t'; exception when others then null; end;",
]

BAD_SYNTAX = [
    "select a from t where",
    "select a from t u v",
    "select a from t;",
    "drop view v;",
    "select a from t; select b from t",
    "select (a from t",
    "merge into t using s on t.a = s.a when matched then update set b = s.b",
]

LINTED = {
    "select a > 1 from t": "not a value",
    "select sum(a is null) from t": "not a value",
    "select a from t order by a is null": "not a value",
    "select a from t where is_open": "not a condition",
    "select a from t where b = true": "TRUE",
    "select extract(epoch from a) from t": "EXTRACT",
    "select avg(ended_at - started_at) from t": "interval",
    "select ifnull(a, 0) from t": "ifnull()",
    "select substring(a, 1, 2) from t": "substring()",
    "select max(a, b) from t": "GREATEST",
    "select concat(a, b, c) from t": "two arguments",
    "select a from t fetch first 1 rows only for update": "FOR UPDATE",
    "select a as mode from t": "reserved",
    "select session from t": "reserved",
    "select a from t where a = :size": "bind name",
    f"select a as {'n' * 129} from t": "too long",
    "select trunc(a) as b from t group by b": "alias",
    "select a from t group by 1": "position",
    "select count(*) filter (where a > 1) from t": "FILTER",
    "select sum(a) over w from t window w as (order by b)": "WINDOW",
    "select row_number() over () from t": "ORDER BY",
    "select a from t limit 1": "LIMIT",
    "select a::integer from t": "::",
    "select a % 2 from t": "mod()",
    "select 1": "FROM",
    "select *, 1 from t": "table's name",
    "select a from t as u": "AS before",
    "select a from (select a from t) as u": "AS before",
    "select t.a from t join u using (a)": "USING",
    "select a from t where a <> ''": "null",
    "select a from t where (a, b) < (1, 2)": "rows",
    "select a from t where a is distinct from b": "DISTINCT FROM",
    f"select a from t where a in ({', '.join(['1'] * 1001)})": "1,000",
    "select a from t except select a from u": "MINUS",
    "select cast(a as text) from t": "TEXT",
    "select cast(a as bigint) from t": "BIGINT",
    "select cast(a as varchar2) from t": "length",
    "with r as (select 1 as n from dual union all select n + 1 from r) select n from r": "column list",
    "with r (n) as (select 1 from dual union select n + 1 from r) select n from r": "UNION ALL",
    "with r (n) as (select 1 from dual union all select max(n) from r) select n from r": "cannot group",
    "with recursive r (n) as (select 1 from dual union all select n from r) select n from r": "RECURSIVE",
    "with a as (with b as (select 1 from dual) select * from b) select * from a": "nested",
    "with c as (select a from u) insert into t select a from c": "belongs to the select",
    "insert into t values (1), (2)": "one row",
    "insert into t values (1) on conflict do nothing": "ON CONFLICT",
    "update t set a = u.a from u where u.b = t.b": "UPDATE",
    "merge into t using s on (t.a = s.a) when matched then update set a = s.b": "in ON",
    "create view v as select a from t where a = :a": "binds",
    "create table t (a boolean)": "BOOLEAN",
    "create table t (file integer)": "reserved",
    "drop view if exists v": "IF EXISTS",
    "select attributes from t group by attributes": "CLOB",
    "select max(attributes) from t": "CLOB",
    "select distinct attributes from t": "CLOB",
    "select a from t where attributes = :attributes": "CLOB",
    "select attributes from t union select attributes from u": "CLOB",
}


def test_grammar_tells_valid_from_invalid(syntax_errors):
    errors = syntax_errors(VALID + BAD_SYNTAX)
    assert {text: errors[text] for text in VALID if errors[text]} == {}
    assert [text for text in BAD_SYNTAX if not errors[text]] == []


@pytest.mark.parametrize("statement", VALID)
def test_lint_accepts(statement):
    assert lint(statement, CLOBS) == []


@pytest.mark.parametrize("statement", LINTED, ids=lambda statement: statement[:60])
def test_lint_refuses(statement):
    assert LINTED[statement] in " ".join(lint(statement, CLOBS))
