-- What every database starts with. The runtime's `postgres_database` reads these tables.
CREATE SCHEMA oraculum_state;

GRANT USAGE ON SCHEMA oraculum_state TO PUBLIC;

-- A row for each statement that wrote to a table. Table 0 stands for the schema.
CREATE TABLE oraculum_state.written (relation oid, is_insert boolean);

GRANT INSERT ON oraculum_state.written TO PUBLIC;

-- The tables written since the application started, which outlasts a worker that is killed.
CREATE TABLE oraculum_state.touched (relation oid PRIMARY KEY);

ALTER TABLE oraculum_state.written OWNER TO oraculum_keeper;

ALTER TABLE oraculum_state.touched OWNER TO oraculum_keeper;

CREATE FUNCTION oraculum_state.note_write() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO oraculum_state.written VALUES (TG_RELID, TG_OP = 'INSERT');
    RETURN NULL;
END $$;

CREATE FUNCTION oraculum_state.note_schema_change() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_EVENT = 'sql_drop' THEN
        PERFORM FROM pg_catalog.pg_event_trigger_dropped_objects() WHERE original AND NOT is_temporary;
    ELSE
        PERFORM FROM pg_catalog.pg_event_trigger_ddl_commands() WHERE schema_name IS DISTINCT FROM 'pg_temp';
    END IF;
    IF FOUND THEN
        INSERT INTO oraculum_state.written VALUES (0, false);
    END IF;
END $$;

CREATE EVENT TRIGGER oraculum_schema_changed ON ddl_command_end EXECUTE FUNCTION oraculum_state.note_schema_change();

CREATE EVENT TRIGGER oraculum_schema_shrunk ON sql_drop EXECUTE FUNCTION oraculum_state.note_schema_change();

-- Any owner of a database may make a trusted extension. These need a superuser, and reach nothing outside the
-- database, so they are made just before the statement that asks for them with IF NOT EXISTS.
CREATE FUNCTION oraculum_state.make_extensions() RETURNS event_trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted text;
BEGIN
    IF current_setting('oraculum.is_making_extensions', true) = 'on' THEN
        RETURN;
    END IF;
    PERFORM set_config('oraculum.is_making_extensions', 'on', true);
    FOR wanted IN
        SELECT name FROM pg_available_extensions
        WHERE name IN ('bloom', 'earthdistance', 'pg_stat_statements', 'postgis', 'vector')
            AND current_query() ~* format('EXTENSION\s+IF\s+NOT\s+EXISTS\s+"?%s\M', name)
    LOOP
        EXECUTE format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA public CASCADE', wanted);
    END LOOP;
    PERFORM set_config('oraculum.is_making_extensions', 'off', true);
END $$;

CREATE EVENT TRIGGER oraculum_extension_wanted ON ddl_command_start WHEN TAG IN ('CREATE EXTENSION')
EXECUTE FUNCTION oraculum_state.make_extensions();
