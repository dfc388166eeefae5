-- Version 1. Times are in milliseconds since the Unix epoch, unless they are the server's own.

CREATE TABLE cluster (
    schema_version int NOT NULL,
    id text NOT NULL,
    hash_key bytea NOT NULL,
    salt bytea NOT NULL,
    -- Known bytes, encrypted, by which a node finds out that its secret is wrong.
    secret_check bytea NOT NULL,
    -- 'new' until the store of blobs is marked as this cluster's; 'importing'; then 'ready'.
    stage text NOT NULL
);

-- Every change of a message is stored while this one row is locked. So sequence numbers follow
-- the order of the commits and have no gaps, which a sequence would not promise.
CREATE TABLE head (next bigint NOT NULL) WITH (fillfactor = 10);
INSERT INTO head VALUES (1);

-- One row for each collection of control records, and one each for the nodes, the audit list and
-- the blocks of content numbers.
CREATE TABLE versions (name text PRIMARY KEY, version bigint NOT NULL) WITH (fillfactor = 20);
INSERT INTO versions VALUES ('nodes', 0);

CREATE TABLE nodes (
    name text PRIMARY KEY,
    session bigint NOT NULL,
    -- Tells a restart of the same node from another node with its name.
    instance text NOT NULL,
    state text NOT NULL,
    release text NOT NULL,
    started_at timestamptz NOT NULL,
    seen_at timestamptz NOT NULL,
    -- The session's latest batch, and if that was stored, its first sequence number.
    batch bigint NOT NULL,
    batch_first bigint,
    report bytea,
    report_version bigint NOT NULL
) WITH (fillfactor = 20, toast_tuple_target = 256);

CREATE TABLE leases (name text PRIMARY KEY, session bigint NOT NULL);

-- The values of these two are encrypted.
CREATE TABLE records (collection text, key text, value bytea NOT NULL, PRIMARY KEY (collection, key));
CREATE TABLE audit (number bigint PRIMARY KEY, kind smallint NOT NULL, at bigint NOT NULL, value bytea NOT NULL);
CREATE INDEX audit_by_kind ON audit (kind, number);

-- The feed, and each message's history.
CREATE TABLE changes (
    sequence bigint PRIMARY KEY,
    message uuid NOT NULL,
    at bigint NOT NULL,
    record bytea NOT NULL
) WITH (toast_tuple_target = 8160);
CREATE INDEX changes_by_message ON changes (message);

CREATE TABLE messages (
    id uuid PRIMARY KEY,
    -- The changes with its state and with its facts.
    head bigint NOT NULL,
    facts_at bigint NOT NULL,
    modified_at bigint NOT NULL,
    revision int NOT NULL,
    -- NULL for what lists do not show.
    status smallint,
    is_finished boolean NOT NULL,
    words bytea NOT NULL,
    text bytea NOT NULL,
    -- All that a report needs of it. Empty for what lists do not show.
    report_rows bytea NOT NULL
);
-- 5 is Delivered, which nearly all messages are.
CREATE INDEX messages_by_status ON messages (status, id) WHERE status <> 5;
CREATE INDEX messages_unfinished ON messages (id) WHERE NOT is_finished;

-- The small contents of one change, end to end. A node takes their numbers in blocks.
CREATE TABLE contents (number bigint PRIMARY KEY, message uuid NOT NULL, bytes bytea NOT NULL)
    WITH (toast_tuple_target = 8160);
CREATE INDEX contents_by_message ON contents (message);

-- Compression would take longer than all the rest of a commit.
ALTER TABLE changes ALTER record SET STORAGE EXTERNAL;
ALTER TABLE contents ALTER bytes SET STORAGE EXTERNAL;
-- No plan depends on these, and ANALYZE would read and sort thousands of large rows for them.
ALTER TABLE changes ALTER sequence SET STATISTICS 0, ALTER message SET STATISTICS 0,
    ALTER at SET STATISTICS 0, ALTER record SET STATISTICS 0;
ALTER TABLE contents ALTER number SET STATISTICS 0, ALTER message SET STATISTICS 0, ALTER bytes SET STATISTICS 0;
ALTER TABLE messages ALTER words SET STATISTICS 0, ALTER text SET STATISTICS 0,
    ALTER report_rows SET STATISTICS 0;

-- `remains` is what answers a repeat once retention has removed the message.
CREATE TABLE repeat_keys (key uuid PRIMARY KEY, message uuid NOT NULL, remains bytea);
CREATE INDEX repeat_keys_by_age ON repeat_keys (message);

-- Words that few messages share are spread all over an index. The bucket comes first so that new
-- ones touch only its newest part, which stays in memory however large the table is.
CREATE TABLE words (word bigint NOT NULL, message uuid NOT NULL, bucket int NOT NULL);
CREATE INDEX words_by_bucket ON words (bucket, word, message);

CREATE TABLE counts (
    direction smallint NOT NULL,
    status smallint NOT NULL,
    parties text NOT NULL,
    targets text NOT NULL,
    messages bigint NOT NULL,
    needing_attention bigint NOT NULL
) WITH (fillfactor = 20);
-- The names of a message with many targets would be too long for an index.
CREATE UNIQUE INDEX counts_by_key ON counts (direction, status, hashtextextended(parties || '/' || targets, 0));

CREATE TABLE alerts (
    id text COLLATE "C" PRIMARY KEY,
    message uuid NOT NULL,
    kind smallint NOT NULL,
    is_open boolean NOT NULL,
    raised_at bigint NOT NULL,
    closed_at bigint,
    acknowledged_by text,
    acknowledged_at bigint,
    cause bigint NOT NULL,
    target text,
    partner text,
    text text NOT NULL
);
CREATE INDEX alerts_by_message ON alerts (message);
CREATE INDEX alerts_by_time ON alerts (is_open, kind, raised_at, id);

CREATE TABLE certificate_uses (
    fingerprint text,
    partner text,
    station text,
    purpose smallint,
    at bigint NOT NULL,
    message uuid NOT NULL,
    PRIMARY KEY (fingerprint, partner, station, purpose)
) WITH (fillfactor = 50);

-- With the server's default, a fifth of a table would be dead before its space is used again.
DO $$
DECLARE name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['changes', 'messages', 'contents', 'repeat_keys', 'words', 'alerts'] LOOP
        EXECUTE format('ALTER TABLE %I SET (autovacuum_vacuum_scale_factor = 0.05)', name);
    END LOOP;
END $$;
