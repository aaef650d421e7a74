select *, (select sleep_ms(300)) is null as has_waited from {{ ref('raw_orders') }}
