-- One row per history: how long its runs took.
-- key: history_key
with ranked as (
    select
        history_key, recency, net_ms,
        row_number() over (partition by history_key order by net_ms) as net_rank,
        count(*) over (partition by history_key) as run_count
    from dbml_work_past_runs
)
select
    history_key,
    count(*) as run_count,
    {{ median("net_ms", "net_rank", "run_count") }} as median_ms,
    avg({{ real("net_ms") }}) as mean_ms,
    min(net_ms) as shortest_ms,
    max(net_ms) as longest_ms,
    max(case when recency = 1 then net_ms end) as latest_ms
from ranked
group by history_key
