-- A package is checked at its index once for all organisations.
CREATE TABLE packages (
    id            text PRIMARY KEY, -- its package URL, without a version
    checked_at    timestamptz,      -- when the last stored check began
    next_check_at timestamptz NOT NULL,
    failures      integer NOT NULL DEFAULT 0, -- failed checks in a row
    slow          boolean NOT NULL DEFAULT false,
    memory        bytea             -- the index's last answer, for a conditional request
);
CREATE INDEX packages_by_due_time ON packages (next_check_at);

-- The servers that list a package, or have an approved release of it.
CREATE TABLE package_servers (
    package   text NOT NULL REFERENCES packages,
    server_id text NOT NULL REFERENCES servers,
    settled   bytea, -- a hash of all that went into the last check, if that left nothing to do
    PRIMARY KEY (package, server_id)
);

ALTER TABLE servers ADD COLUMN watch bytea;

-- Set where the registry carried an approval over to a version that says more of the same release.
ALTER TABLE approvals ADD COLUMN carried_at timestamptz;

-- A webhook that took every event goes on doing so.
UPDATE webhooks SET events = events || '{release.candidate}'
WHERE events @> '{server.grew,signature.invalid,revocation.added}';

UPDATE schema_migrations SET dirty = false;
