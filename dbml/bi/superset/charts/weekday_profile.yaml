slice_name: Mean by weekday, in net minutes
description: The mean run, and the range that holds most runs. With several processes chosen, each line is their average.
viz_type: echarts_timeseries_line
params:
  viz_type: echarts_timeseries_line
  x_axis: day
  metrics: [high_minutes, mean_minutes, low_minutes]
  x_axis_sort: day
  x_axis_sort_asc: true
  markerEnabled: true
  y_axis_format: ',.0f'
  row_limit: 10000
  show_legend: true
  rich_tooltip: true
  adhoc_filters: []
uuid: d70dafbb-1142-5321-ab5a-2fc2ee623757
dataset_uuid: b485cc31-2f66-5446-a4d7-9b723cbc893d
version: 1.0.0
