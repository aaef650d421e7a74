{{ config(severity=env_var('FREE_ORDERS', 'warn')) }}
select * from {{ ref('orders') }} where amount = 0
