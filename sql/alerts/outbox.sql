-- The outbox. A message is due while due_ms is set; a sender claims it by moving that into the future.

-- name: next_key
select coalesce(max(message_key), 0) + 1 from dbml_alert_messages;

-- name: add_message
insert into dbml_alert_messages (message_key, message_id, raised_ms, kind, title, body, due_ms, expires_ms, attempt_count)
values (:message_key, :message_id, :now_ms, :kind, :title, :body, 0, :expires_ms, 0);

-- name: add_item
insert into dbml_alert_items (message_key, item_number, kind, subject, cause, detail, process_key, case_key)
values (:message_key, :item_number, :kind, :subject, :cause, :detail, :process_key, :case_key);

-- name: has_mail
select min(due_ms) + 1 from dbml_alert_messages;

-- name: due
update dbml_alert_messages set due_ms = null, last_error = 'Not sent: DBML_ALERT_URL was not set.'
where due_ms <= :now_ms and expires_ms < :now_ms;
select message_key, kind, title, body, attempt_count, reached_targets, last_error
from dbml_alert_messages
where due_ms <= :now_ms
order by message_key;

-- name: claim
update dbml_alert_messages set due_ms = :until_ms, expires_ms = null where due_ms <= :now_ms;

-- name: record
update dbml_alert_messages
set due_ms = :due_ms, delivered_ms = :delivered_ms, attempt_count = :attempt_count,
    reached_targets = :reached_targets, last_error = :last_error
where message_key = :message_key;
