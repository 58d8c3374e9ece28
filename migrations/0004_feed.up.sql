-- A server's "changed" moves at every crawl, and "edited" only when more than seen_at
-- does, so replicas read one time and not the whole server again.
ALTER TABLE servers
    ADD COLUMN edited xid8 NOT NULL DEFAULT pg_current_xact_id(),
    ADD COLUMN churn smallint NOT NULL DEFAULT 0; -- a bit for each of the last crawls that found a change
CREATE INDEX servers_by_edit ON servers (edited);

CREATE FUNCTION mark_edited() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.edited := pg_current_xact_id();
    RETURN NEW;
END $$;
CREATE TRIGGER mark_edited BEFORE UPDATE OF state, version, delisted, owner, sequence ON servers FOR EACH ROW EXECUTE FUNCTION mark_edited();

-- Replicas follow rulings apart from their servers, so one organisation's costs the others nothing.
ALTER TABLE approvals
    ADD COLUMN sequence bigint NOT NULL DEFAULT 0, -- 0: that of its server
    ADD COLUMN changed xid8 NOT NULL DEFAULT pg_current_xact_id();
CREATE INDEX approvals_by_change ON approvals (changed);

-- How a server differs from its approved versions. Any row can be worked out again.
CREATE TABLE comparisons (
    server_id text NOT NULL,
    key       bytea NOT NULL,
    content   bytea NOT NULL,
    PRIMARY KEY (server_id, key)
);

-- A version's content is a blob, so that equal ones are stored once. One from before this
-- step has it in the row, and is never thinned. A thinned one has neither, and keeps what
-- a revocation needs: its digest, and its packages and commands.
ALTER TABLE versions
    ALTER COLUMN content DROP NOT NULL,
    ADD COLUMN content_hash bytea REFERENCES blobs,
    ADD COLUMN launches bytea;
CREATE INDEX versions_by_content ON versions (content_hash) WHERE content_hash IS NOT NULL;
CREATE INDEX documents_by_body ON version_documents (body);
CREATE INDEX documents_by_bundle ON version_documents (bundle) WHERE bundle IS NOT NULL;

-- History stays append-only for all but thin_version.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['versions', 'blobs', 'version_documents'] LOOP
        EXECUTE format('DROP TRIGGER append_only ON %I', name);
        EXECUTE format('CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON %I
            WHEN (current_setting(''carded.thinning'', true) IS DISTINCT FROM ''on'') EXECUTE FUNCTION refuse_rewrite()', name);
    END LOOP;
END $$;

-- Drops the content and documents of a version, unless a ruling or a revocation names it or it was
-- the server's first of its day, and with them the blobs that nothing else needs.
CREATE FUNCTION thin_version(server text, thinned integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    freed bytea[];
BEGIN
    SELECT ARRAY[v.content_hash] INTO freed
    FROM versions v JOIN versions before ON before.server_id = server AND before.number = thinned - 1
    WHERE v.server_id = server AND v.number = thinned AND v.content_hash IS NOT NULL
        AND date_trunc('day', v.created_at, 'UTC') = date_trunc('day', before.created_at, 'UTC')
        AND NOT EXISTS (SELECT FROM approvals WHERE server_id = server AND number = thinned)
        AND NOT EXISTS (SELECT FROM revocations WHERE digest = v.digest);
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM set_config('carded.thinning', 'on', true);
    UPDATE versions SET content_hash = NULL WHERE server_id = server AND number = thinned;
    WITH gone AS (DELETE FROM version_documents WHERE server_id = server AND number = thinned RETURNING body, bundle)
    SELECT freed || array_agg(body) || array_agg(bundle) INTO freed FROM gone;
    -- A crawl that stores a blob holds its row, so what is locked here can gain no use.
    freed := ARRAY(SELECT hash FROM blobs WHERE hash = ANY (freed) FOR UPDATE SKIP LOCKED);
    DELETE FROM blobs b WHERE hash = ANY (freed)
        AND NOT EXISTS (SELECT FROM versions WHERE content_hash = b.hash)
        AND NOT EXISTS (SELECT FROM version_documents WHERE body = b.hash)
        AND NOT EXISTS (SELECT FROM version_documents WHERE bundle = b.hash);
    PERFORM set_config('carded.thinning', 'off', true);
END $$;

-- Holds a blob's row until the commit, whether or not it was there.
CREATE FUNCTION keep_blob(wanted bytea, content bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    LOOP
        PERFORM FROM blobs WHERE hash = wanted FOR KEY SHARE;
        EXIT WHEN FOUND;
        INSERT INTO blobs VALUES (wanted, content) ON CONFLICT DO NOTHING;
    END LOOP;
END $$;

UPDATE schema_migrations SET dirty = false;
