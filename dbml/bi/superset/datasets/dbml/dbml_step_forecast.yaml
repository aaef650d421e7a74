table_name: dbml_step_forecast
schema: dbml
columns:
- {column_name: process, type: TEXT, verbose_name: Process}
- {column_name: case_id, type: TEXT, verbose_name: Case}
- {column_name: activity, type: TEXT, verbose_name: Step}
- {column_name: state, type: TEXT, verbose_name: State}
- {column_name: run_probability, type: FLOAT, verbose_name: Runs}
- {column_name: is_critical, type: INTEGER, verbose_name: Critical}
- {column_name: miss_probability, type: FLOAT, verbose_name: Miss chance}
- {column_name: waiting_on, type: TEXT, verbose_name: After}
- {column_name: expected_start_local, type: TIMESTAMP, is_dttm: true, verbose_name: Start}
- {column_name: eta_local, type: TIMESTAMP, is_dttm: true, verbose_name: ETA}
- {column_name: eta_low_local, type: TIMESTAMP, is_dttm: true, verbose_name: Range from}
- {column_name: eta_high_local, type: TIMESTAMP, is_dttm: true, verbose_name: Range to}
- {column_name: deadline_local, type: TIMESTAMP, is_dttm: true, verbose_name: Deadline}
- {column_name: case_key, type: INTEGER}
- {column_name: is_stale, type: INTEGER}
metrics: []
uuid: f18f54f3-aaf3-594b-93e5-7882b04b1c2c
database_uuid: 0e68b832-0912-5445-8ad8-bf5ea26de5d5
version: 1.0.0
