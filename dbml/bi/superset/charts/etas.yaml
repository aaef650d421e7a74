slice_name: ETAs of open cases
viz_type: table
params:
  viz_type: table
  query_mode: raw
  all_columns: [process, case_id, state, percent_complete, eta_local, eta_low_local, eta_high_local, usual_minutes, delay_minutes, reason]
  order_by_cols: ['["eta_local", true]']
  row_limit: 1000
  table_timestamp_format: '%a %H:%M'
  show_cell_bars: false
  allow_render_html: false
  column_config:
    percent_complete: {d3NumberFormat: ',.0f', d3SmallNumberFormat: ',.0f'}
    usual_minutes: {d3NumberFormat: ',.0f', d3SmallNumberFormat: ',.0f'}
    delay_minutes: {d3NumberFormat: '+,.0f', d3SmallNumberFormat: '+,.0f'}
  adhoc_filters: []
uuid: fb99357d-4397-5881-a993-4c1e59844a0d
dataset_uuid: 71092daa-8910-5792-acbf-f490e6813dbe
version: 1.0.0
