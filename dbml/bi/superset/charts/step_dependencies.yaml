slice_name: Dependencies between steps
description: Learned ones carry their evidence.
viz_type: table
params:
  viz_type: table
  query_mode: raw
  all_columns: [process, activity, depends_on, origin, support, last_share]
  order_by_cols: ['["process", true]', '["activity", true]']
  row_limit: 1000
  table_timestamp_format: '%a %H:%M'
  show_cell_bars: false
  allow_render_html: false
  column_config:
    last_share: {d3NumberFormat: .0%, d3SmallNumberFormat: .0%}
  adhoc_filters: []
uuid: 9029a6fc-95fb-5bb3-99c2-4bd494dbfd80
dataset_uuid: f24f4fbe-3ac2-5000-915d-58919a84a279
version: 1.0.0
