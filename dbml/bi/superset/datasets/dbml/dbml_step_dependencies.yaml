table_name: dbml_step_dependencies
schema: dbml
columns:
- {column_name: process, type: TEXT, verbose_name: Process}
- {column_name: activity, type: TEXT, verbose_name: Step}
- {column_name: depends_on, type: TEXT, verbose_name: Waits for}
- {column_name: origin, type: TEXT, verbose_name: Origin}
- {column_name: support, type: FLOAT, verbose_name: Held in runs}
- {column_name: last_share, type: FLOAT, verbose_name: Last to end}
metrics: []
uuid: f24f4fbe-3ac2-5000-915d-58919a84a279
database_uuid: 0e68b832-0912-5445-8ad8-bf5ea26de5d5
version: 1.0.0
