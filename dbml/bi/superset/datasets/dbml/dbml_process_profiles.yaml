table_name: dbml_process_profiles
schema: dbml
columns:
- {column_name: process, type: TEXT, verbose_name: Process}
- {column_name: weekday, type: INTEGER}
- {column_name: run_count, type: INTEGER, verbose_name: Runs}
- {column_name: usual_seconds, type: FLOAT}
- {column_name: usual_low_seconds, type: FLOAT}
- {column_name: usual_high_seconds, type: FLOAT}
- {column_name: usual_minutes, type: FLOAT, verbose_name: Usually (min), expression: usual_seconds / 60}
- {column_name: low_minutes, type: FLOAT, verbose_name: Range from, expression: usual_low_seconds / 60}
- {column_name: high_minutes, type: FLOAT, verbose_name: Range to, expression: usual_high_seconds / 60}
metrics: []
uuid: 01815dce-8cd0-54cb-86fd-766cda448eec
database_uuid: 0e68b832-0912-5445-8ad8-bf5ea26de5d5
version: 1.0.0
