name: shop
profile: shop
flags:
  send_anonymous_usage_stats: false
on-run-start: ["select 1"]
models:
  shop:
    +materialized: table
