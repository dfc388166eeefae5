-- Each function is called as a statement of its own, so the server commits it and frees its locks
-- without waiting for the node, which may be frozen or cut off by then.

CREATE FUNCTION change_index(
    added_buckets int[], added_words bigint[], added_messages uuid[],
    removed_buckets int[], removed_words bigint[], removed_messages uuid[],
    count_directions smallint[], count_statuses smallint[], count_parties text[], count_targets text[],
    count_messages bigint[], count_attention bigint[]
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF cardinality(removed_words) > 0 THEN
        DELETE FROM words w
        USING unnest(removed_buckets, removed_words, removed_messages) r (bucket, word, message)
        WHERE (w.bucket, w.word, w.message) = (r.bucket, r.word, r.message);
    END IF;
    IF cardinality(added_words) > 0 THEN
        INSERT INTO words SELECT unnest(added_words), unnest(added_messages), unnest(added_buckets);
    END IF;
    IF cardinality(count_messages) > 0 THEN
        INSERT INTO counts AS c
        SELECT unnest(count_directions), unnest(count_statuses), unnest(count_parties), unnest(count_targets),
            unnest(count_messages), unnest(count_attention)
        ON CONFLICT (direction, status, hashtextextended(parties || '/' || targets, 0)) DO UPDATE SET
            messages = c.messages + excluded.messages,
            needing_attention = c.needing_attention + excluded.needing_attention;
    END IF;
END $$;

-- Stores a batch of changes, all or none. A batch may be sent again after a lost answer.
CREATE FUNCTION commit(
    node_session bigint, node_batch bigint, window_start uuid,
    ids uuid[], old_revisions int[], revisions int[], times bigint[], bodies bytea[], has_facts boolean[],
    statuses smallint[], finished boolean[], word_lists bytea[], texts bytea[], reports bytea[], keys uuid[],
    content_numbers bigint[], content_messages uuid[], content_bytes bytea[],
    alert_rows json, certificate_rows json,
    added_buckets int[], added_words bigint[], added_messages uuid[],
    removed_buckets int[], removed_words bigint[], removed_messages uuid[],
    count_directions smallint[], count_statuses smallint[], count_parties text[], count_targets text[],
    count_messages bigint[], count_attention bigint[],
    OUT outcome text, OUT first bigint, OUT outdated bigint[], OUT repeats bigint[],
    OUT feed_end bigint, OUT control_version bigint
) LANGUAGE plpgsql AS $$
DECLARE
    node_state text;
    last_batch bigint;
    last_first bigint;
BEGIN
    -- durability: begin
    IF current_setting('fsync') = 'off' OR current_setting('synchronous_commit') = 'off' THEN
        RAISE 'fsync or synchronous_commit has been turned off' USING ERRCODE = '55000';
    END IF;
    -- durability: end
    SELECT next INTO feed_end FROM head FOR NO KEY UPDATE;
    SELECT sum(version) INTO control_version FROM versions;
    SELECT state, batch, batch_first INTO node_state, last_batch, last_first
    FROM nodes WHERE session = node_session FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        outcome := 'forgotten';
        RETURN;
    END IF;

    IF last_batch >= node_batch THEN
        outcome := CASE WHEN last_batch = node_batch AND last_first IS NOT NULL THEN 'stored' ELSE 'void' END;
        first := last_first;
        -- The first commit may not have reached the standby. Waiting for this one waits for both.
        UPDATE nodes SET batch = batch WHERE session = node_session;
        RETURN;
    END IF;

    -- fencing: begin
    IF node_state NOT IN ('running', 'stopping') THEN
        outcome := 'fenced';
    END IF;
    SELECT array_agg(w.place) INTO outdated
    FROM unnest(ids, old_revisions) WITH ORDINALITY w (id, revision, place)
    WHERE w.revision <> coalesce((SELECT m.revision FROM messages m WHERE m.id = w.id), 0);
    -- fencing: end
    SELECT array_agg(w.place) INTO repeats
    FROM unnest(keys) WITH ORDINALITY w (key, place)
    WHERE w.key IS NOT NULL AND (SELECT k.message FROM repeat_keys k WHERE k.key = w.key) >= window_start;
    IF outcome IS NOT NULL OR outdated IS NOT NULL OR repeats IS NOT NULL THEN
        outcome := coalesce(outcome, 'conflict');
        UPDATE nodes SET batch = node_batch, batch_first = NULL WHERE session = node_session;
        RETURN;
    END IF;

    outcome := 'stored';
    first := feed_end;
    feed_end := first + cardinality(ids);
    UPDATE head SET next = feed_end;
    UPDATE nodes SET batch = node_batch, batch_first = first WHERE session = node_session;

    INSERT INTO changes
    SELECT generate_series(first, feed_end - 1), unnest(ids), unnest(times), unnest(bodies);
    IF 0 = ANY (old_revisions) THEN
        INSERT INTO messages
        SELECT w.id, first + w.place - 1, first + w.place - 1, w.at, w.revision, w.status, w.is_finished, w.words, w.text,
            w.report
        FROM unnest(ids, old_revisions, revisions, times, statuses, finished, word_lists, texts, reports)
            WITH ORDINALITY w (id, old_revision, revision, at, status, is_finished, words, text, report, place)
        WHERE w.old_revision = 0;
    END IF;
    IF 0 < ANY (old_revisions) THEN
        UPDATE messages m SET
            head = first + w.place - 1,
            facts_at = CASE WHEN w.has_facts THEN first + w.place - 1 ELSE m.facts_at END,
            modified_at = w.at, revision = w.revision, status = w.status, is_finished = w.is_finished,
            words = coalesce(w.words, m.words), text = coalesce(w.text, m.text), report_rows = w.report
        FROM unnest(ids, old_revisions, revisions, times, has_facts, statuses, finished, word_lists, texts, reports)
            WITH ORDINALITY w (id, old_revision, revision, at, has_facts, status, is_finished, words, text, report, place)
        WHERE w.old_revision > 0 AND m.id = w.id;
    END IF;
    IF cardinality(array_remove(keys, NULL)) > 0 THEN
        INSERT INTO repeat_keys AS k
        SELECT DISTINCT ON (w.key) w.key, w.id FROM unnest(keys, ids) w (key, id)
        WHERE w.key IS NOT NULL ORDER BY w.key, w.id DESC
        ON CONFLICT (key) DO UPDATE SET message = excluded.message, remains = NULL
        WHERE excluded.message > k.message;
    END IF;
    IF cardinality(content_numbers) > 0 THEN
        INSERT INTO contents SELECT unnest(content_numbers), unnest(content_messages), unnest(content_bytes);
    END IF;
    IF alert_rows IS NOT NULL THEN
        INSERT INTO alerts SELECT * FROM json_populate_recordset(NULL::alerts, alert_rows)
        ON CONFLICT (id) DO UPDATE SET
            is_open = excluded.is_open, closed_at = excluded.closed_at,
            acknowledged_by = excluded.acknowledged_by, acknowledged_at = excluded.acknowledged_at,
            cause = excluded.cause, target = excluded.target, partner = excluded.partner, text = excluded.text;
    END IF;
    IF certificate_rows IS NOT NULL THEN
        INSERT INTO certificate_uses AS u
        SELECT * FROM json_populate_recordset(NULL::certificate_uses, certificate_rows)
        ON CONFLICT (fingerprint, partner, station, purpose) DO UPDATE SET at = excluded.at, message = excluded.message
        WHERE (excluded.at, excluded.message) > (u.at, u.message);
    END IF;
    PERFORM change_index(
        added_buckets, added_words, added_messages, removed_buckets, removed_words, removed_messages,
        count_directions, count_statuses, count_parties, count_targets, count_messages, count_attention);
END $$;

-- Removes messages for good, unless one of them has changed since it was read.
CREATE FUNCTION remove(
    ids uuid[], revisions int[], remains_of bytea[],
    added_buckets int[], added_words bigint[], added_messages uuid[],
    removed_buckets int[], removed_words bigint[], removed_messages uuid[],
    count_directions smallint[], count_statuses smallint[], count_parties text[], count_targets text[],
    count_messages bigint[], count_attention bigint[]
) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM head FOR NO KEY UPDATE;
    PERFORM FROM unnest(ids, revisions) w (id, revision)
    WHERE w.revision IS DISTINCT FROM (SELECT m.revision FROM messages m WHERE m.id = w.id);
    IF FOUND THEN
        RETURN false;
    END IF;
    DELETE FROM messages WHERE id = ANY (ids);
    DELETE FROM changes WHERE message = ANY (ids);
    DELETE FROM contents WHERE message = ANY (ids);
    DELETE FROM alerts WHERE message = ANY (ids);
    UPDATE repeat_keys k SET remains = w.remains FROM unnest(ids, remains_of) w (id, remains)
    WHERE w.remains IS NOT NULL AND k.message = w.id;
    DELETE FROM repeat_keys WHERE message = ANY (ids) AND remains IS NULL;
    PERFORM change_index(
        added_buckets, added_words, added_messages, removed_buckets, removed_words, removed_messages,
        count_directions, count_statuses, count_parties, count_targets, count_messages, count_attention);
    RETURN true;
END $$;
