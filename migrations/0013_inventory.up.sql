-- The inventory: one row for each release that a device's guards, or its audits, saw in one host.
CREATE TABLE sightings (
    id         text PRIMARY KEY,
    org        text NOT NULL REFERENCES organizations,
    token_id   text NOT NULL,
    device_id  text NOT NULL,
    device     text COLLATE "C" NOT NULL,
    person     text NOT NULL,
    verified   boolean NOT NULL,
    host       text NOT NULL,
    endpoint   text NOT NULL,
    package    text NOT NULL,
    command    text NOT NULL,
    server_id  text NOT NULL,
    digest     text NOT NULL,
    state      text NOT NULL,
    guarded    boolean NOT NULL,
    -- It is behind a guard that enforces only revocations.
    monitored  boolean NOT NULL,
    -- Of a device's rows for one server in one host, at most one counts towards coverage.
    counted    boolean NOT NULL,
    first_seen timestamptz NOT NULL,
    last_seen  timestamptz NOT NULL,
    last_ran   timestamptz,
    ended_at   timestamptz,
    cut_at     timestamptz,
    refused_at timestamptz,
    sources    bytea NOT NULL,
    release    text COLLATE "C" GENERATED ALWAYS AS (endpoint || package || command) STORED,
    subject    text GENERATED ALWAYS AS (CASE WHEN server_id = '' THEN endpoint || package || command ELSE server_id END) STORED
) WITH (fillfactor = 85);

CREATE INDEX sightings_in_order ON sightings (org, device, release, id);
CREATE INDEX sightings_by_device ON sightings (device_id);
CREATE INDEX sightings_by_token ON sightings (token_id);
CREATE INDEX sightings_by_subject ON sightings (org, subject);

UPDATE schema_migrations SET dirty = false;
