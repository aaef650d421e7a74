-- Everything that was ever loaded or attached.
select name from dbml_sources;
