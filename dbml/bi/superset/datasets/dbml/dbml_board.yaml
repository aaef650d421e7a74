table_name: dbml_board
schema: dbml
columns:
- {column_name: process, type: TEXT, verbose_name: Process}
- {column_name: case_id, type: TEXT}
- {column_name: state, type: TEXT, verbose_name: State}
- {column_name: standing, type: TEXT, verbose_name: Standing}
- {column_name: urgency, type: INTEGER, verbose_name: Urgency}
- {column_name: is_at_risk, type: INTEGER}
- {column_name: scheduled_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: expected_start_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: eta_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: eta_low_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: eta_high_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: deadline_at, type: TIMESTAMP WITH TIME ZONE, is_dttm: true}
- {column_name: miss_probability, type: FLOAT, verbose_name: Miss chance}
- {column_name: slack_seconds, type: FLOAT}
- {column_name: waiting_on, type: TEXT}
- {column_name: reason, type: TEXT, verbose_name: Reason}
- {column_name: eta_local, type: TIMESTAMP, is_dttm: true, verbose_name: ETA}
- {column_name: deadline_local, type: TIMESTAMP, is_dttm: true, verbose_name: Deadline}
- {column_name: case_key, type: INTEGER}
- {column_name: is_stale, type: INTEGER}
- {column_name: waiting_on_process, type: TEXT, verbose_name: Waiting on}
- {column_name: slack_minutes, type: FLOAT, verbose_name: Slack (min), expression: slack_seconds / 60}
metrics:
- {metric_name: at_risk, verbose_name: Deadlines at risk, expression: count(case when is_at_risk = 1 then 1 end)}
- {metric_name: stopped, verbose_name: Stopped, expression: count(case when standing = 'stopped' then 1 end)}
- {metric_name: held_up, verbose_name: Held up, expression: count(case when state = 'blocked_upstream' then 1 end)}
- {metric_name: running, verbose_name: Running, expression: count(case when state = 'running' then 1 end)}
uuid: b5b953b9-a933-49f8-970d-2aa3fc0bf601
database_uuid: 0e68b832-0912-5445-8ad8-bf5ea26de5d5
version: 1.0.0
