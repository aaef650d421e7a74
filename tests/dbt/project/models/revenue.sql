select sum({{ env_var('REVENUE_COLUMN', 'amount') }}) as total, (select sleep_ms({{ env_var('REVENUE_MS', '600') }})) is null as has_waited
from {{ ref('paid_orders') }}
