-- Makes room for the dependencies that a preset found between a process's steps, and has its forecast fitted again.
delete from dbml_step_links where process_key = :process_key;
insert into dbml_process_queue (consumer, process_key, from_ms) values ('runs', :process_key, 0);
