"""Words of Oracle 19c. Add a function here only after finding it in the 19c SQL Language Reference."""


def _words(text):
    return frozenset(text.split())


RESERVED = _words("""
    access add all alter and any as asc audit between by char check cluster column column_value comment compress
    connect create current date decimal default delete desc distinct drop else exclusive exists file float for from
    grant group having identified immediate in increment index initial insert integer intersect into is level like
    lock long maxextents minus mlslabel mode modify nested_table_id noaudit nocompress not nowait null number of offline
    on online option or order pctfree prior public raw rename resource revoke row rowid rownum rows select session set
    share size smallint start successful synonym sysdate table then to trigger uid union unique update user validate
    values varchar varchar2 view whenever where with
""")

PSEUDOCOLUMNS = _words("rowid rownum sysdate user")

FUNCTIONS = _words("""
    abs ceil cos exp floor ln log mod power round sign sin sqrt trunc width_bucket
    ascii chr concat initcap instr length lengthb lower lpad ltrim regexp_count regexp_instr regexp_like regexp_replace
    regexp_substr replace rpad rtrim substr substrb translate trim upper compose unistr
    add_months extract from_tz last_day months_between numtodsinterval sys_extract_utc
    cast rawtohex to_binary_double to_binary_float to_char to_clob to_date to_number to_timestamp to_timestamp_tz
    coalesce decode greatest least nullif nvl nvl2 ora_hash standard_hash sys_context
    json_exists json_object json_query json_table json_value
    avg corr count covar_pop covar_samp listagg max median min percentile_cont percentile_disc regr_intercept
    regr_slope stats_mode stddev_pop stddev_samp sum var_pop var_samp
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
""")

TYPES = _words("""
    binary_double binary_float blob char clob date decimal double float int integer interval nclob number numeric
    nvarchar2 raw real smallint timestamp varchar varchar2
""")

# Besides names and types, these may stand before an opening parenthesis.
KEYWORDS = _words("""
    all and any apply as between by case check columns distinct else exists from group having in insert intersect is
    join keep key lateral like minus not on or over select set then union unique using values when where
""")
