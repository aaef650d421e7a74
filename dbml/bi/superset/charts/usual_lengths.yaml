slice_name: Usual length on a typical day
description: The figure that delays and flags go by, and the range that holds nine in ten recent runs.
viz_type: table
params:
  viz_type: table
  query_mode: raw
  all_columns: [process, usual_minutes, low_minutes, high_minutes, run_count]
  order_by_cols: ['["process", true]']
  row_limit: 1000
  table_timestamp_format: '%a %H:%M'
  show_cell_bars: false
  allow_render_html: false
  column_config:
    usual_minutes: {d3NumberFormat: ',.1f', d3SmallNumberFormat: ',.1f'}
    low_minutes: {d3NumberFormat: ',.1f', d3SmallNumberFormat: ',.1f'}
    high_minutes: {d3NumberFormat: ',.1f', d3SmallNumberFormat: ',.1f'}
  adhoc_filters:
  - {expressionType: SIMPLE, clause: WHERE, subject: weekday, operator: IS NULL}
uuid: bf558e11-cd47-576b-a599-40973253f2ac
dataset_uuid: 01815dce-8cd0-54cb-86fd-766cda448eec
version: 1.0.0
