table_name: dbml_dependencies
schema: dbml
columns:
- {column_name: process, type: TEXT, verbose_name: Process}
- {column_name: depends_on, type: TEXT, verbose_name: Waits for}
- {column_name: origin, type: TEXT, verbose_name: Origin}
- {column_name: support, type: FLOAT, verbose_name: Held in runs}
- {column_name: last_share, type: FLOAT, verbose_name: Last to end}
metrics: []
uuid: cd9a759d-b714-5669-a782-9689301e6472
database_uuid: 0e68b832-0912-5445-8ad8-bf5ea26de5d5
version: 1.0.0
