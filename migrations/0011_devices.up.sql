-- An enrollment is a key that enrols devices. Only the key's hash is kept.
CREATE TABLE enrollments (
    id         text PRIMARY KEY,
    hash       bytea NOT NULL UNIQUE,
    org        text NOT NULL REFERENCES organizations,
    name       text NOT NULL,
    max_uses   integer NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    revoked_at timestamptz
);
CREATE INDEX enrollments_by_org ON enrollments (org, created_at);

-- A device is a host token whose id starts with dev_. It has no enrollment if its person signed in.
-- A restore may carry over a device whose enrollment the backup lacks, so that is no foreign key.
ALTER TABLE tokens ADD COLUMN person text, ADD COLUMN machine text, ADD COLUMN enrollment_id text;
CREATE INDEX devices_by_org ON tokens (org, created_at, id) WHERE machine IS NOT NULL;
CREATE INDEX devices_by_machine ON tokens (machine) WHERE machine IS NOT NULL;
CREATE INDEX devices_by_enrollment ON tokens (enrollment_id) WHERE enrollment_id IS NOT NULL;

UPDATE schema_migrations SET dirty = false;
