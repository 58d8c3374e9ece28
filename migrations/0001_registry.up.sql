-- Whatever a publisher wrote is stored as bytea, since text and jsonb refuse NUL.

-- Replicas follow the tables that have a "changed" column. It holds the id of the
-- transaction that last wrote the row, so a reader can ask for exactly the rows
-- that its previous snapshot could not see, in whatever order they committed.
CREATE FUNCTION mark_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.changed := pg_current_xact_id();
    RETURN NEW;
END $$;

CREATE FUNCTION refuse_rewrite() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END $$;

CREATE FUNCTION milliseconds(at timestamptz) RETURNS bigint LANGUAGE sql STABLE
    AS $$ SELECT (extract(epoch FROM at) * 1000)::bigint $$;

CREATE FUNCTION next_sequence(last bigint) RETURNS bigint LANGUAGE sql
    AS $$ SELECT greatest(last, milliseconds(clock_timestamp())) + 1 $$;

-- Sequence numbers of signed lists follow the clock, so that they do not fall
-- when an older backup is restored.
CREATE TABLE instance (
    only_row       boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    sequence       bigint NOT NULL DEFAULT 0, -- the last number handed out
    sequence_floor bigint NOT NULL DEFAULT 0  -- no list has a lower one
);
INSERT INTO instance DEFAULT VALUES;

CREATE TABLE signing_keys (
    id          text PRIMARY KEY,
    public_key  bytea NOT NULL,
    succession  text NOT NULL, -- the key before it, naming this one
    active_from timestamptz NOT NULL,
    position    bigint GENERATED ALWAYS AS IDENTITY
);

CREATE TABLE organizations (
    name           text PRIMARY KEY,
    created_at     timestamptz NOT NULL DEFAULT now(),
    policy_version integer NOT NULL DEFAULT 0,
    sequence       bigint NOT NULL DEFAULT 0, -- when the policy last changed
    base_key_hash  bytea UNIQUE,
    changed        xid8 NOT NULL DEFAULT pg_current_xact_id()
);
INSERT INTO organizations (name) VALUES ('default');

CREATE TABLE origins (
    id            text PRIMARY KEY,
    address       text NOT NULL, -- canonical
    url           text NOT NULL, -- as it is requested
    location      text NOT NULL, -- the address without its scheme and query
    owner         text REFERENCES organizations, -- NULL: visible to all
    created_at    timestamptz NOT NULL DEFAULT now(),
    withdrawn_at  timestamptz,
    withdrawn_by  text NOT NULL DEFAULT '', -- a role
    crawled_at    timestamptz,   -- when the last stored crawl began
    next_crawl_at timestamptz NOT NULL,
    failures      integer NOT NULL DEFAULT 0, -- failed crawls in a row
    slow          boolean NOT NULL DEFAULT false,
    memory        bytea          -- the crawler's notes for its next visit
);
CREATE UNIQUE INDEX origins_by_address ON origins (address, coalesce(owner, ''));
CREATE INDEX origins_failing ON origins (id) WHERE failures > 0;
CREATE INDEX origins_by_location ON origins (location);
CREATE INDEX origins_by_due_time ON origins (next_crawl_at) WHERE withdrawn_at IS NULL;

-- The bodies that an origin's memory refers to. Unlike blobs, they are replaced.
CREATE TABLE origin_bodies (
    origin_id text NOT NULL REFERENCES origins,
    hash      text NOT NULL,
    body      bytea NOT NULL,
    PRIMARY KEY (origin_id, hash)
);

CREATE TABLE crawls (
    origin_id  text NOT NULL REFERENCES origins,
    started_at timestamptz NOT NULL,
    report     bytea NOT NULL,
    PRIMARY KEY (origin_id, started_at)
);

CREATE TABLE tokens (
    id           text PRIMARY KEY,
    hash         bytea NOT NULL UNIQUE,
    name         text NOT NULL,
    role         text NOT NULL,
    org          text REFERENCES organizations,
    origin_id    text REFERENCES origins,
    created_at   timestamptz NOT NULL DEFAULT now(),
    expires_at   timestamptz,
    last_used_at timestamptz,
    revoked_at   timestamptz,
    changed      xid8 NOT NULL DEFAULT pg_current_xact_id()
);
CREATE INDEX tokens_by_origin ON tokens (origin_id) WHERE origin_id IS NOT NULL;
CREATE INDEX tokens_by_change ON tokens (changed);

-- Each row can be exchanged once for a session.
CREATE TABLE sign_in_codes (
    hash       bytea PRIMARY KEY,
    challenge  text NOT NULL,
    name       text NOT NULL,
    role       text NOT NULL,
    org        text REFERENCES organizations,
    note       text NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE servers (
    id        text PRIMARY KEY,
    position  bigint GENERATED ALWAYS AS IDENTITY,
    origin_id text REFERENCES origins,
    -- A server without an origin was listed by a source, under a name.
    source    text,
    name      bytea,
    owner     text REFERENCES organizations,
    version   integer NOT NULL,
    state     bytea NOT NULL, -- the summary and signatures from the latest crawl
    seen_at   timestamptz NOT NULL,
    delisted  boolean NOT NULL DEFAULT false,
    sequence  bigint NOT NULL DEFAULT next_sequence(0), -- when more than seen_at last changed
    changed   xid8 NOT NULL DEFAULT pg_current_xact_id()
);
CREATE INDEX servers_by_origin ON servers (origin_id);
CREATE UNIQUE INDEX servers_by_listing ON servers (name, source, coalesce(owner, '')) WHERE source IS NOT NULL;
CREATE INDEX servers_by_change ON servers (changed);

CREATE TABLE versions (
    server_id  text NOT NULL REFERENCES servers,
    number     integer NOT NULL,
    digest     bytea NOT NULL,
    label      bytea NOT NULL,
    content    bytea NOT NULL, -- the facts and signatures
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (server_id, number)
);
CREATE INDEX versions_by_time ON versions (created_at) WHERE number > 1;
CREATE INDEX versions_by_digest ON versions (digest);

CREATE TABLE blobs (
    hash bytea PRIMARY KEY,
    body bytea NOT NULL
);

CREATE TABLE version_documents (
    server_id text NOT NULL,
    number    integer NOT NULL,
    url       text NOT NULL,
    body      bytea NOT NULL REFERENCES blobs,
    bundle    bytea REFERENCES blobs,
    PRIMARY KEY (server_id, number, url),
    FOREIGN KEY (server_id, number) REFERENCES versions
);

-- Every address that was ever confirmed for a server, which is what a revocation
-- of the server or its origin covers.
CREATE TABLE confirmed_addresses (
    server_id    text NOT NULL REFERENCES servers,
    address      text NOT NULL,
    confirmed_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (server_id, address)
);

-- Approvals, and the rejections and withdrawals between them.
CREATE TABLE approvals (
    id          text PRIMARY KEY,
    position    bigint GENERATED ALWAYS AS IDENTITY,
    org         text NOT NULL REFERENCES organizations,
    server_id   text NOT NULL,
    number      integer NOT NULL,
    digest      bytea NOT NULL,
    outcome     text NOT NULL CHECK (outcome IN ('approved', 'rejected', 'withdrawn')),
    terms       bytea NOT NULL,
    granted     bytea NOT NULL,
    approved_by text NOT NULL,
    approved_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    note        text NOT NULL,
    FOREIGN KEY (server_id, number) REFERENCES versions
);
CREATE INDEX approvals_by_org ON approvals (org, position);
CREATE INDEX approvals_by_server ON approvals (server_id, org, position DESC);

CREATE TABLE revocations (
    id              text PRIMARY KEY,
    org             text REFERENCES organizations, -- NULL: holds for all
    publisher       text REFERENCES origins,       -- set: holds only for its addresses
    target          bytea NOT NULL,
    -- These repeat the kinds of target whose reach grows with later crawls.
    server_id       text REFERENCES servers,
    origin_location text,
    digest          bytea,
    reason          text NOT NULL,
    revoked_by      text NOT NULL,
    revoked_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    lift_reason     text,
    lifted_by       text,
    lifted_at       timestamptz,
    sequence        bigint NOT NULL,
    changed         xid8 NOT NULL DEFAULT pg_current_xact_id()
);
CREATE INDEX revocations_by_change ON revocations (changed);
CREATE INDEX revocations_by_server ON revocations (server_id) WHERE server_id IS NOT NULL;
CREATE INDEX revocations_by_origin ON revocations (origin_location) WHERE origin_location IS NOT NULL;
CREATE INDEX revocations_by_digest ON revocations (digest) WHERE digest IS NOT NULL;

-- Each expanding change that was seen since an approval, so that it is announced once.
CREATE TABLE growths (
    approval_id text NOT NULL REFERENCES approvals,
    change      bytea NOT NULL,
    seen_at     timestamptz NOT NULL,
    PRIMARY KEY (approval_id, change)
);

-- Each version whose signature was invalid since an approval, for the same reason.
CREATE TABLE invalid_signatures (
    approval_id text NOT NULL REFERENCES approvals,
    digest      bytea NOT NULL,
    PRIMARY KEY (approval_id, digest)
);

CREATE TABLE policies (
    org        text NOT NULL REFERENCES organizations,
    version    integer NOT NULL,
    text       bytea NOT NULL,
    changed_by text NOT NULL,
    changed_at timestamptz NOT NULL,
    note       text NOT NULL,
    PRIMARY KEY (org, version)
);

-- What an organisation's hosts saw of a server, beyond what was approved then.
CREATE TABLE reported_facts (
    org         text NOT NULL REFERENCES organizations,
    server_id   text NOT NULL REFERENCES servers,
    id          bytea NOT NULL,
    fact        bytea NOT NULL,
    status      text NOT NULL CHECK (status IN ('pending', 'approved', 'rejected')),
    reported_by text NOT NULL, -- a token's id
    reported_at timestamptz NOT NULL,
    PRIMARY KEY (org, server_id, id)
);
CREATE INDEX reported_facts_pending ON reported_facts (org, reported_by) WHERE status = 'pending';

-- What an organisation's hosts asked for and were not allowed.
CREATE TABLE demand (
    org       text NOT NULL REFERENCES organizations,
    subject   text NOT NULL,
    count     bigint NOT NULL,
    last_at   timestamptz NOT NULL,
    unmet     text NOT NULL,
    dismissed boolean NOT NULL DEFAULT false,
    PRIMARY KEY (org, subject)
);

CREATE TABLE audit (
    id       text PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    at       timestamptz NOT NULL,
    org      text REFERENCES organizations, -- NULL: an act on the instance
    actor    text NOT NULL,
    token_id text NOT NULL,
    action   text NOT NULL,
    subject  text NOT NULL,
    note     text NOT NULL,
    detail   bytea
);
CREATE INDEX audit_by_org ON audit (org, position);
CREATE INDEX audit_by_subject ON audit (subject, position);

CREATE TABLE webhooks (
    id         text PRIMARY KEY,
    org        text NOT NULL REFERENCES organizations,
    url        text NOT NULL,
    site       text NOT NULL,
    format     text NOT NULL,
    events     text[] NOT NULL,
    secret     text NOT NULL,
    created_at timestamptz NOT NULL
);

CREATE TABLE deliveries (
    id         text PRIMARY KEY,
    position   bigint GENERATED ALWAYS AS IDENTITY,
    webhook_id text NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    event      text NOT NULL,
    payload    bytea NOT NULL,
    created_at timestamptz NOT NULL,
    status     text NOT NULL CHECK (status IN ('pending', 'delivered', 'failed')),
    attempts   bytea
);
CREATE INDEX deliveries_by_webhook ON deliveries (webhook_id, position);

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['organizations', 'tokens', 'servers', 'revocations'] LOOP
        EXECUTE format('CREATE TRIGGER mark_changed BEFORE UPDATE ON %I FOR EACH ROW EXECUTE FUNCTION mark_changed()', name);
    END LOOP;
    -- Replicas would never learn that a row is gone.
    FOREACH name IN ARRAY ARRAY['organizations', 'servers', 'revocations'] LOOP
        EXECUTE format('CREATE TRIGGER keep_rows BEFORE DELETE OR TRUNCATE ON %I EXECUTE FUNCTION refuse_rewrite()', name);
    END LOOP;
    FOREACH name IN ARRAY ARRAY['versions', 'blobs', 'version_documents', 'confirmed_addresses', 'approvals', 'policies', 'audit'] LOOP
        EXECUTE format('CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON %I EXECUTE FUNCTION refuse_rewrite()', name);
    END LOOP;
END $$;

-- Of the tokens, only an expired session may go: every replica refuses it by itself.
CREATE TRIGGER keep_table BEFORE TRUNCATE ON tokens EXECUTE FUNCTION refuse_rewrite();
CREATE TRIGGER keep_rows BEFORE DELETE ON tokens FOR EACH ROW
    WHEN ((starts_with(OLD.id, 'ses_') AND OLD.expires_at < now()) IS NOT TRUE) EXECUTE FUNCTION refuse_rewrite();

UPDATE schema_migrations SET dirty = false;
