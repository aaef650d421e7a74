slice_name: Late and at-risk runs
description: Stopped runs come first. No rows means that nothing is at risk, as long as dbml's own jobs are well.
viz_type: table
params:
  viz_type: table
  query_mode: raw
  all_columns: [process, standing, state, deadline_local, eta_local, miss_probability, slack_minutes, waiting_on_process, reason]
  order_by_cols: ['["urgency", true]', '["deadline_local", true]']
  row_limit: 200
  table_timestamp_format: '%a %H:%M'
  show_cell_bars: false
  allow_render_html: false
  column_config:
    miss_probability: {d3NumberFormat: .0%, d3SmallNumberFormat: .0%}
    slack_minutes: {d3NumberFormat: ',.0f', d3SmallNumberFormat: ',.0f'}
  adhoc_filters:
  - {expressionType: SIMPLE, clause: WHERE, subject: standing, operator: IN, comparator: [stopped, late, at_risk, held_up]}
uuid: 52f9c804-dba8-4b91-94f9-1c32ac193895
dataset_uuid: b5b953b9-a933-49f8-970d-2aa3fc0bf601
version: 1.0.0
