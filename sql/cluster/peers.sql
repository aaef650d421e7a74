-- The batches of a tick, on their way from its leader to the other workers and back.
{% set if_free = "for update skip locked" if dialect != "sqlite" else "" %}

-- name: post
insert into dbml_tick_batches (tick_key, batch_number, is_done, arrow_rows)
values (:tick_key, :batch_number, 0, :arrow_rows);

-- name: waiting
select tick_key, batch_number from dbml_tick_batches where is_done = 0 order by batch_number;

-- name: take
-- The row lock keeps two workers from scoring one batch. It ends with its connection, so a dead worker's batch is free at once.
select arrow_rows from dbml_tick_batches
where tick_key = :tick_key and batch_number = :batch_number and is_done = 0 {{ if_free }};

-- name: hand_in
update dbml_tick_batches set is_done = 1, arrow_rows = :arrow_rows where tick_key = :tick_key and batch_number = :batch_number;

-- name: undone_count
select count(*) from dbml_tick_batches where tick_key = :tick_key and is_done = 0;

-- name: results
select arrow_rows from dbml_tick_batches where tick_key = :tick_key and is_done = 1 order by batch_number;

-- name: take_all
-- Deleting a batch that a frozen worker still holds would freeze the leader too. A later tick deletes it.
select tick_key, batch_number from dbml_tick_batches {{ if_free }};

-- name: drop
delete from dbml_tick_batches where tick_key = :tick_key and batch_number = :batch_number;
