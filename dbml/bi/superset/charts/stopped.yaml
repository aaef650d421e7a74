slice_name: Stopped
viz_type: big_number_total
params:
  viz_type: big_number_total
  metric: stopped
  subtitle: blocked, failed, overdue or without its file
  y_axis_format: ',d'
  header_font_size: 0.5
  subtitle_font_size: 0.2
  conditional_formatting:
  - {column: stopped, operator: '>', targetValue: 0, colorScheme: '#e04355', useGradient: false}
  adhoc_filters: []
uuid: 0b822e12-6c08-4158-9016-c4494d3dcd20
dataset_uuid: b5b953b9-a933-49f8-970d-2aa3fc0bf601
version: 1.0.0
