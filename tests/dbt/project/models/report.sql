select total, (select sleep_ms(200)) is null as has_waited from {{ ref('revenue') }}
