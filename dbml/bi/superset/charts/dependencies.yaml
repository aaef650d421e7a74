slice_name: Dependencies between processes
description: Learned ones carry their evidence. A declared list replaces them.
viz_type: table
params:
  viz_type: table
  query_mode: raw
  all_columns: [process, depends_on, origin, support, last_share]
  order_by_cols: ['["process", true]', '["depends_on", true]']
  row_limit: 1000
  table_timestamp_format: '%a %H:%M'
  show_cell_bars: false
  allow_render_html: false
  column_config:
    last_share: {d3NumberFormat: .0%, d3SmallNumberFormat: .0%}
  adhoc_filters: []
uuid: 98d413d1-4912-5a97-a6a0-5914f0069698
dataset_uuid: cd9a759d-b714-5669-a782-9689301e6472
version: 1.0.0
