slice_name: Deadlines at risk
viz_type: big_number_total
params:
  viz_type: big_number_total
  metric: at_risk
  subtitle: miss chance at or over alert_probability
  y_axis_format: ',d'
  header_font_size: 0.5
  subtitle_font_size: 0.2
  conditional_formatting:
  - {column: at_risk, operator: '>', targetValue: 0, colorScheme: '#e04355', useGradient: false}
  adhoc_filters: []
uuid: 8c874225-eae4-46e5-96c9-fb1ded469fb7
dataset_uuid: b5b953b9-a933-49f8-970d-2aa3fc0bf601
version: 1.0.0
