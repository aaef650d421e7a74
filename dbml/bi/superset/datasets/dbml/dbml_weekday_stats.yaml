table_name: dbml_weekday_stats
schema: dbml
columns:
- {column_name: process, type: TEXT}
- {column_name: weekday, type: INTEGER}
- {column_name: case_count, type: INTEGER}
- {column_name: mean_seconds, type: FLOAT}
- {column_name: stddev_seconds, type: FLOAT}
- {column_name: mean_low_seconds, type: FLOAT}
- {column_name: mean_high_seconds, type: FLOAT}
- {column_name: usual_low_seconds, type: FLOAT}
- {column_name: usual_high_seconds, type: FLOAT}
- {column_name: day, type: TEXT, verbose_name: Weekday, expression: case weekday when 1 then '1 Mon' when 2 then '2 Tue' when 3 then '3 Wed' when
    4 then '4 Thu' when 5 then '5 Fri' when 6 then '6 Sat' when 7 then '7 Sun' end}
metrics:
- {metric_name: mean_minutes, verbose_name: Mean, expression: avg(mean_seconds) / 60, d3format: ',.1f'}
- {metric_name: low_minutes, verbose_name: Range from, expression: avg(usual_low_seconds) / 60, d3format: ',.1f'}
- {metric_name: high_minutes, verbose_name: Range to, expression: avg(usual_high_seconds) / 60, d3format: ',.1f'}
uuid: b485cc31-2f66-5446-a4d7-9b723cbc893d
database_uuid: 0e68b832-0912-5445-8ad8-bf5ea26de5d5
version: 1.0.0
