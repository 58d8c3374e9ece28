-- What an organisation's origin is crawled with. Only "sealed" holds anything secret,
-- and its key is not in the database.
CREATE TABLE credentials (
    origin_id      text PRIMARY KEY REFERENCES origins,
    id             text NOT NULL, -- new with each sign-in
    endpoint       text NOT NULL, -- canonical
    kind           text NOT NULL,
    issuer         text NOT NULL,
    header_names   text[] NOT NULL,
    added_by       text NOT NULL,
    added_at       timestamptz NOT NULL,
    sealed         bytea NOT NULL,
    renewing_until timestamptz,   -- set from before the issuer is asked until its answer is stored
    problem        text NOT NULL DEFAULT '',
    failing_since  timestamptz
);

-- Sign-ins to servers that wait for the admin's browser. Each can be finished once.
CREATE TABLE server_sign_ins (
    state_hash bytea PRIMARY KEY,
    org        text NOT NULL REFERENCES organizations,
    token_id   text NOT NULL,
    sealed     bytea NOT NULL,
    expires_at timestamptz NOT NULL
);

-- A webhook that took every event goes on doing so.
UPDATE webhooks SET events = events || '{credential.failed}'
WHERE events @> '{server.grew,signature.invalid,revocation.added}';

UPDATE schema_migrations SET dirty = false;
