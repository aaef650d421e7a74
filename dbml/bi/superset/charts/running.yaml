slice_name: Running
viz_type: big_number_total
params:
  viz_type: big_number_total
  metric: running
  subtitle: cases at work
  y_axis_format: ',d'
  header_font_size: 0.5
  subtitle_font_size: 0.2
  adhoc_filters: []
uuid: a43f71d6-9887-46c1-a350-8a7269fc46af
dataset_uuid: b5b953b9-a933-49f8-970d-2aa3fc0bf601
version: 1.0.0
