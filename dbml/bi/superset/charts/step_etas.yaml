slice_name: ETAs of steps
description: Steps with a deadline come first. A step's times suppose that it runs.
viz_type: table
params:
  viz_type: table
  query_mode: raw
  all_columns: [process, case_id, activity, state, run_probability, is_critical, eta_local, eta_low_local, eta_high_local, deadline_local,
    miss_probability]
  order_by_cols: ['["deadline_local", true]', '["process", true]', '["eta_local", true]']
  row_limit: 1000
  table_timestamp_format: '%a %H:%M'
  show_cell_bars: false
  allow_render_html: false
  column_config:
    run_probability: {d3NumberFormat: .0%, d3SmallNumberFormat: .0%}
    miss_probability: {d3NumberFormat: .0%, d3SmallNumberFormat: .0%}
  adhoc_filters: []
uuid: 9527abc1-e430-5ace-b7ee-a4a31628087b
dataset_uuid: f18f54f3-aaf3-594b-93e5-7882b04b1c2c
version: 1.0.0
