-- The outbox. A message is due while due_ms is set; a sender claims it by moving that into the future.

-- name: next_key
select coalesce(max(message_key), 0) + 1 from dbml_alert_messages;

-- name: add_message
insert into dbml_alert_messages (message_key, message_id, raised_ms, kind, title, body, due_ms, expires_ms, attempt_count)
values (:message_key, :message_id, :now_ms, :kind, :title, :body, 0, :expires_ms, 0);

-- name: last_untold_number
select coalesce(max(item_number), 0) from dbml_alert_items where message_key = 0;

-- name: add_item
insert into dbml_alert_items (
    message_key, item_number, kind, subject, cause, detail, process_key, case_key, topic, scheduled_ms, activity_key
)
values (:message_key, :item_number, :kind, :subject, :cause, :detail, :process_key, :case_key, :topic, :scheduled_ms, :activity_key);

-- name: has_mail
select min(due_ms) + 1 from dbml_alert_messages;

-- name: due
update dbml_alert_messages set due_ms = null, last_error = 'Not sent: DBML_ALERT_URL was not set.'
where due_ms <= :now_ms and expires_ms < :now_ms;
select * from dbml_alert_messages where due_ms <= :now_ms order by message_key;

-- name: claim
update dbml_alert_messages set due_ms = :until_ms, expires_ms = null where due_ms <= :now_ms;
update dbml_state set alert_salt = :salt where alert_salt is null;
select alert_salt from dbml_state;

-- name: record
update dbml_alert_messages
set due_ms = :due_ms, delivered_ms = :delivered_ms, attempt_count = :attempt_count,
    failed_tick_count = :failed_tick_count, failing_since_ms = :failing_since_ms, given_up_ms = :given_up_ms,
    last_error = :last_error, settled_targets = :settled_targets
where message_key = :message_key;

-- name: given_up_count
select count(*) from dbml_alert_messages where given_up_ms > :since_ms;
