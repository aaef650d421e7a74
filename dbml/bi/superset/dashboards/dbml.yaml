dashboard_title: 'dbml: runs, deadlines and risk'
slug: dbml
published: true
position:
  DASHBOARD_VERSION_KEY: v2
  ROOT_ID:
    id: ROOT_ID
    type: ROOT
    children: [TABS]
  GRID_ID:
    id: GRID_ID
    type: GRID
    children: []
  TABS:
    id: TABS
    type: TABS
    children: [TAB-now, TAB-history, TAB-processes, TAB-models, TAB-risk]
    meta: {}
  TAB-now:
    id: TAB-now
    type: TAB
    meta: {text: Now}
    children: [ROW-now-1, ROW-now-2, ROW-now-3, ROW-now-steps, ROW-now-4]
  ROW-now-1:
    id: ROW-now-1
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-last_tick, CHART-deadlines_at_risk, CHART-stopped, CHART-held_up, CHART-running, CHART-unwell_jobs]
  CHART-last_tick:
    id: CHART-last_tick
    type: CHART
    children: []
    meta: {chartId: 1, uuid: 069d8fe0-07df-5d6f-b338-7b2e9fd1a024, width: 2, height: 20}
  CHART-deadlines_at_risk:
    id: CHART-deadlines_at_risk
    type: CHART
    children: []
    meta: {chartId: 2, uuid: 8c874225-eae4-46e5-96c9-fb1ded469fb7, width: 2, height: 20}
  CHART-stopped:
    id: CHART-stopped
    type: CHART
    children: []
    meta: {chartId: 3, uuid: 0b822e12-6c08-4158-9016-c4494d3dcd20, width: 2, height: 20}
  CHART-held_up:
    id: CHART-held_up
    type: CHART
    children: []
    meta: {chartId: 4, uuid: 23cdb65b-d4b7-4e57-97ba-7ba204bada24, width: 2, height: 20}
  CHART-running:
    id: CHART-running
    type: CHART
    children: []
    meta: {chartId: 5, uuid: a43f71d6-9887-46c1-a350-8a7269fc46af, width: 2, height: 20}
  CHART-unwell_jobs:
    id: CHART-unwell_jobs
    type: CHART
    children: []
    meta: {chartId: 6, uuid: 07afdf40-0a6f-59cc-b7e1-8878f145ba3a, width: 2, height: 20}
  ROW-now-2:
    id: ROW-now-2
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-late_and_at_risk]
  CHART-late_and_at_risk:
    id: CHART-late_and_at_risk
    type: CHART
    children: []
    meta: {chartId: 7, uuid: 52f9c804-dba8-4b91-94f9-1c32ac193895, width: 12, height: 50}
  ROW-now-3:
    id: ROW-now-3
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-etas]
  CHART-etas:
    id: CHART-etas
    type: CHART
    children: []
    meta: {chartId: 8, uuid: fb99357d-4397-5881-a993-4c1e59844a0d, width: 12, height: 44}
  ROW-now-steps:
    id: ROW-now-steps
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-step_etas]
  CHART-step_etas:
    id: CHART-step_etas
    type: CHART
    children: []
    meta: {chartId: 24, uuid: 9527abc1-e430-5ace-b7ee-a4a31628087b, width: 12, height: 50}
  ROW-now-4:
    id: ROW-now-4
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-latest_anomalies, CHART-health]
  CHART-latest_anomalies:
    id: CHART-latest_anomalies
    type: CHART
    children: []
    meta: {chartId: 9, uuid: d09a347d-b0da-5885-a8fb-b37406360b30, width: 8, height: 50}
  CHART-health:
    id: CHART-health
    type: CHART
    children: []
    meta: {chartId: 10, uuid: 440ce751-fbd4-5003-9bcf-07a0d1e8a625, width: 4, height: 50}
  TAB-history:
    id: TAB-history
    type: TAB
    meta: {text: History}
    children: [ROW-history-1, ROW-history-2, ROW-history-3]
  ROW-history-1:
    id: ROW-history-1
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-outcomes_by_day, CHART-most_often_late]
  CHART-outcomes_by_day:
    id: CHART-outcomes_by_day
    type: CHART
    children: []
    meta: {chartId: 11, uuid: ebe0a43e-6f85-5046-b01e-11a283bd6e7a, width: 8, height: 48}
  CHART-most_often_late:
    id: CHART-most_often_late
    type: CHART
    children: []
    meta: {chartId: 12, uuid: 55e135ba-6353-5893-aa63-8619002ccd25, width: 4, height: 48}
  ROW-history-2:
    id: ROW-history-2
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-weekday_profile, CHART-run_length]
  CHART-weekday_profile:
    id: CHART-weekday_profile
    type: CHART
    children: []
    meta: {chartId: 13, uuid: d70dafbb-1142-5321-ab5a-2fc2ee623757, width: 6, height: 44}
  CHART-run_length:
    id: CHART-run_length
    type: CHART
    children: []
    meta: {chartId: 14, uuid: 05b2e5fe-8060-5cc4-8ae3-5ad6331e5057, width: 6, height: 44}
  ROW-history-3:
    id: ROW-history-3
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-anomalies_by_day]
  CHART-anomalies_by_day:
    id: CHART-anomalies_by_day
    type: CHART
    children: []
    meta: {chartId: 15, uuid: 45c74b82-a33d-537c-8b6b-ae225588a0c9, width: 12, height: 40}
  TAB-processes:
    id: TAB-processes
    type: TAB
    meta: {text: Processes}
    children: [ROW-processes-1, ROW-processes-2]
  ROW-processes-1:
    id: ROW-processes-1
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-usual_lengths, CHART-dependencies]
  CHART-usual_lengths:
    id: CHART-usual_lengths
    type: CHART
    children: []
    meta: {chartId: 25, uuid: bf558e11-cd47-576b-a599-40973253f2ac, width: 6, height: 50}
  CHART-dependencies:
    id: CHART-dependencies
    type: CHART
    children: []
    meta: {chartId: 26, uuid: 98d413d1-4912-5a97-a6a0-5914f0069698, width: 6, height: 50}
  ROW-processes-2:
    id: ROW-processes-2
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-step_dependencies]
  CHART-step_dependencies:
    id: CHART-step_dependencies
    type: CHART
    children: []
    meta: {chartId: 27, uuid: 9029a6fc-95fb-5bb3-99c2-4bd494dbfd80, width: 12, height: 50}
  TAB-models:
    id: TAB-models
    type: TAB
    meta: {text: Models}
    children: [ROW-models-1, ROW-models-2, ROW-models-3, ROW-models-4]
  ROW-models-1:
    id: ROW-models-1
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-error, CHART-baseline_error, CHART-coverage]
  CHART-error:
    id: CHART-error
    type: CHART
    children: []
    meta: {chartId: 16, uuid: 7e3cc6f3-809e-5e65-b1cd-82d6fac100cd, width: 4, height: 20}
  CHART-baseline_error:
    id: CHART-baseline_error
    type: CHART
    children: []
    meta: {chartId: 17, uuid: a25fdb7b-bdff-5635-a8f2-b84c7b91d6a6, width: 4, height: 20}
  CHART-coverage:
    id: CHART-coverage
    type: CHART
    children: []
    meta: {chartId: 18, uuid: 23f05a45-22ca-5390-ac54-efd23a4ebaab, width: 4, height: 20}
  ROW-models-2:
    id: ROW-models-2
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-error_by_process]
  CHART-error_by_process:
    id: CHART-error_by_process
    type: CHART
    children: []
    meta: {chartId: 19, uuid: 5f9db69a-cb91-59a3-bc51-534c928bcb54, width: 12, height: 52}
  ROW-models-3:
    id: ROW-models-3
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-models]
  CHART-models:
    id: CHART-models
    type: CHART
    children: []
    meta: {chartId: 20, uuid: a502e0a5-e661-59be-a203-07f9d9de1954, width: 12, height: 32}
  ROW-models-4:
    id: ROW-models-4
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-drift]
  CHART-drift:
    id: CHART-drift
    type: CHART
    children: []
    meta: {chartId: 21, uuid: 2dae6742-5de0-532a-9c42-143e5b032eec, width: 12, height: 50}
  TAB-risk:
    id: TAB-risk
    type: TAB
    meta: {text: Risk}
    children: [ROW-risk-1]
  ROW-risk-1:
    id: ROW-risk-1
    type: ROW
    meta: {background: BACKGROUND_TRANSPARENT}
    children: [CHART-incident_risk, CHART-failure_risk]
  CHART-incident_risk:
    id: CHART-incident_risk
    type: CHART
    children: []
    meta: {chartId: 22, uuid: bfc05f19-ac40-5b02-916b-206d9ef5ba69, width: 6, height: 80}
  CHART-failure_risk:
    id: CHART-failure_risk
    type: CHART
    children: []
    meta: {chartId: 23, uuid: 2e9abb08-0189-5f14-a991-d28bdac7df14, width: 6, height: 80}
metadata:
  refresh_frequency: 60
  filter_bar_orientation: HORIZONTAL
  cross_filters_enabled: false
  label_colors: {on_time: '#5ac189', late: '#fcc700', failed: '#e04355', not_run: '#666666', error_minutes: '#1fa8c9', baseline_minutes: '#b2b2b2',
    mean_minutes: '#1fa8c9', low_minutes: '#b2b2b2', high_minutes: '#666666'}
  native_filter_configuration:
  - id: NATIVE_FILTER-process
    name: Process
    type: NATIVE_FILTER
    filterType: filter_select
    targets:
    - datasetUuid: cc39df13-7158-58b2-afad-614348c96018
      column: {name: process}
    controlValues: {multiSelect: true, searchAllOptions: true}
    defaultDataMask:
      extraFormData: {}
      filterState: {}
    cascadeParentIds: []
    scope:
      rootPath: [ROOT_ID]
      excluded: [1, 6, 10, 20, 21, 22]
  - id: NATIVE_FILTER-period
    name: Period
    type: NATIVE_FILTER
    filterType: filter_time
    targets:
    - {}
    controlValues: {}
    defaultDataMask:
      extraFormData: {}
      filterState: {}
    cascadeParentIds: []
    scope:
      rootPath: [TAB-history]
      excluded: [13]
uuid: 86f064ad-8eeb-570e-82dc-9c3d7142422a
version: 1.0.0
