slice_name: Held up
viz_type: big_number_total
params:
  viz_type: big_number_total
  metric: held_up
  subtitle: behind a stopped run
  y_axis_format: ',d'
  header_font_size: 0.5
  subtitle_font_size: 0.2
  conditional_formatting:
  - {column: held_up, operator: '>', targetValue: 0, colorScheme: '#e04355', useGradient: false}
  adhoc_filters: []
uuid: 23cdb65b-d4b7-4e57-97ba-7ba204bada24
dataset_uuid: b5b953b9-a933-49f8-970d-2aa3fc0bf601
version: 1.0.0
