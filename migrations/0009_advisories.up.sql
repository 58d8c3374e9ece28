-- The revocations that the registry made by itself, each under a key that says why. A row whose
-- revocation a person lifted stays, so that it is not made again.
CREATE TABLE automatic_revocations (
    cause         text NOT NULL,
    org           text NOT NULL, -- empty: for all
    package       text NOT NULL,
    revocation_id text NOT NULL UNIQUE REFERENCES revocations DEFERRABLE INITIALLY DEFERRED,
    PRIMARY KEY (package, cause, org)
);
CREATE INDEX automatic_revocations_by_name ON automatic_revocations (split_part(package, '@', 1));

-- What each file of each source last said under an id. No row is ever deleted: only a later
-- record of that id takes an advisory back.
CREATE TABLE advisory_records (
    id        text NOT NULL,
    source    text NOT NULL,
    file      text NOT NULL,
    modified  timestamptz NOT NULL,
    withdrawn boolean NOT NULL,
    partial   boolean NOT NULL,
    packages  text[] NOT NULL,
    record    bytea NOT NULL,
    stored_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (id, source, file)
);
CREATE INDEX advisory_records_by_package ON advisory_records USING gin (packages);

CREATE TABLE advisory_sources (
    name  text PRIMARY KEY,
    state bytea NOT NULL
);

-- The advisories in force about the packages that the registry knows of. Replicas follow it.
CREATE TABLE package_advisories (
    package    text PRIMARY KEY,
    advisories bytea NOT NULL,
    sequence   bigint NOT NULL,
    changed    xid8 NOT NULL DEFAULT pg_current_xact_id()
);
CREATE INDEX package_advisories_by_change ON package_advisories (changed);
CREATE TRIGGER mark_changed BEFORE UPDATE ON package_advisories FOR EACH ROW EXECUTE FUNCTION mark_changed();

-- Each id and alias of which an organisation has been told for a release, so that it is told once.
CREATE TABLE advisory_alerts (
    org      text NOT NULL,
    package  text NOT NULL,
    advisory text NOT NULL,
    PRIMARY KEY (org, package, advisory)
);

-- A webhook that took every event goes on doing so.
UPDATE webhooks SET events = events || '{advisory.found}'
WHERE events @> '{server.grew,signature.invalid,revocation.added,credential.failed}';

UPDATE schema_migrations SET dirty = false;
