-- The scheduling table of Di Nepi's thesis. The thesis names the kinds of calendar but not their codes,
-- so the codes here are stand-ins: copy this file and put in your own.
-- tables: chain_schedule

-- name: schedules
select
    trim(substr(command, length('launch main ') + 1)) as process,
    case lower(calendar)
        when 'hourly' then minutes || ' * * * *'
        when 'daily' then minutes || ' ' || hours || ' * * *'
        when 'weekly' then minutes || ' ' || hours || ' * * 1'
        when 'monthly' then 'workday 1 ' || hours || ':' || minutes
        when 'manual' then 'manual'
        when 'occasional' then 'none'
        else calendar
    end as calendar
from (
    -- early_time is text, as HHMM or with a colon.
    select command, calendar, substr(early_time, 1, 2) as hours, substr(replace(early_time, ':', ''), 3, 2) as minutes
    from chain_schedule
    where command like 'launch main %'
) launches;
