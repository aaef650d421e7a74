table_name: dbml_predictions
schema: dbml
columns:
- {column_name: process, type: TEXT, verbose_name: Process}
- {column_name: case_id, type: TEXT, verbose_name: Case}
- {column_name: state, type: TEXT, verbose_name: State}
- {column_name: scored_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: remaining_seconds, type: FLOAT}
- {column_name: remaining_low_seconds, type: FLOAT}
- {column_name: remaining_high_seconds, type: FLOAT}
- {column_name: eta_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: eta_low_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: eta_high_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: percent_complete, type: FLOAT, verbose_name: Done %}
- {column_name: delay_seconds, type: FLOAT}
- {column_name: reason, type: TEXT, verbose_name: Reason}
- {column_name: model_id, type: INTEGER}
- {column_name: scored_local, type: TIMESTAMP, is_dttm: true}
- {column_name: eta_local, type: TIMESTAMP, is_dttm: true, verbose_name: ETA}
- {column_name: eta_low_local, type: TIMESTAMP, is_dttm: true, verbose_name: Range from}
- {column_name: eta_high_local, type: TIMESTAMP, is_dttm: true, verbose_name: Range to}
- {column_name: case_key, type: INTEGER}
- {column_name: is_stale, type: INTEGER}
- {column_name: usual_seconds, type: FLOAT}
- {column_name: usual_minutes, type: FLOAT, verbose_name: Usually (min), expression: usual_seconds / 60}
- {column_name: delay_minutes, type: FLOAT, verbose_name: Delay (min), expression: delay_seconds / 60}
metrics: []
uuid: 71092daa-8910-5792-acbf-f490e6813dbe
database_uuid: 0e68b832-0912-5445-8ad8-bf5ea26de5d5
version: 1.0.0
