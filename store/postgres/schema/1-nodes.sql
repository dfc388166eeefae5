-- Who is in the cluster, and who holds what. Each function locks the caller's row of `nodes` before
-- the row in `versions`, so that no two of them deadlock.

CREATE FUNCTION raise_version(of_name text) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO versions AS v VALUES (of_name, 1)
    ON CONFLICT (name) DO UPDATE SET version = v.version + 1 RETURNING version
$$;

-- Returns the new session, or NULL if a live node has the name, unless its instance starts with `replaces`.
CREATE FUNCTION join_cluster(node_name text, node_instance text, replaces text, node_release text, lease interval)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    old nodes;
    new_session bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('consign node ' || node_name, 0));
    SELECT * INTO old FROM nodes WHERE name = node_name FOR UPDATE;
    IF old.state IN ('running', 'stopping') AND NOT starts_with(old.instance, replaces)
        AND old.seen_at > clock_timestamp() - lease THEN
        RETURN NULL;
    END IF;
    new_session := raise_version('nodes');
    DELETE FROM leases WHERE session = old.session;
    DELETE FROM nodes WHERE name = node_name;
    INSERT INTO nodes VALUES (node_name, new_session, node_instance, 'running', node_release,
        clock_timestamp(), clock_timestamp(), 0, NULL, NULL, new_session);
    RETURN new_session;
END $$;

-- Renews a session, and says which leases it holds. `held` is NULL if the session has ended.
CREATE FUNCTION heartbeat(
    node_session bigint, new_state text, new_report bytea, wanted text[], released text[],
    lease interval, may_give_up_others boolean, OUT held text[]
) LANGUAGE plpgsql AS $$
DECLARE
    old_state text;
    expiry timestamptz := clock_timestamp() - lease;
    new_version bigint;
    ended bigint[];
BEGIN
    IF current_setting('fsync') = 'off' OR current_setting('synchronous_commit') = 'off' THEN
        RAISE 'fsync or synchronous_commit has been turned off' USING ERRCODE = '55000';
    END IF;
    UPDATE nodes SET seen_at = clock_timestamp()
    WHERE session = node_session AND state IN ('running', 'stopping') RETURNING state INTO old_state;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    wanted := ARRAY(SELECT w FROM unnest(wanted) w WHERE NOT EXISTS (SELECT FROM leases WHERE name = w));
    IF may_give_up_others THEN
        -- A node that froze at the wrong moment may have left a transaction with locks.
        PERFORM pg_terminate_backend(a.pid) FROM nodes n, pg_stat_activity a
        WHERE n.state IN ('running', 'stopping') AND n.seen_at < expiry
            AND a.application_name = 'consign ' || n.name AND a.datname = current_database()
            AND a.usename = session_user AND a.backend_xid IS NOT NULL AND a.xact_start < expiry + lease / 2;
        -- A row that is locked has a commit under way, which must end first.
        ended := ARRAY(SELECT session FROM nodes WHERE state IN ('running', 'stopping') AND seen_at < expiry
            FOR NO KEY UPDATE SKIP LOCKED);
    END IF;
    IF new_state = 'stopped' THEN
        ended := ended || node_session;
    END IF;
    IF new_state <> old_state OR new_report IS NOT NULL
        OR cardinality(wanted) + cardinality(released) > 0 OR cardinality(ended) > 0 THEN
        new_version := raise_version('nodes');
        UPDATE nodes SET state = 'lost' WHERE session = ANY (ended);
        UPDATE nodes SET state = new_state, report = coalesce(new_report, report), report_version = new_version
        WHERE session = node_session;
        INSERT INTO leases SELECT unnest(wanted), node_session ON CONFLICT DO NOTHING;
        DELETE FROM leases WHERE session = ANY (ended) OR session = node_session AND name = ANY (released);
    END IF;
    held := ARRAY(SELECT name FROM leases WHERE session = node_session);
END $$;
