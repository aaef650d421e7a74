{# To the in-database job, a row's place in its table's order is an id, or a time in microseconds. This is below all. #}
{% set lowest = -50000000000000000 %}

{# A commit may be this late and still be read by the next tick. #}
{% set overlap_ms = 10 * minute_ms %}

{# The near sweep covers this many slices, and one read takes at most this many of recent rows. #}
{% set near_slices = 20 %}

{# Rows are often logged a little out of order. Only a longer step back is the clock change. #}
{% set jitter_ms = 5 * minute_ms %}
