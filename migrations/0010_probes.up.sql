-- The last probe of each server, as the API shows it.
CREATE TABLE probes (
    server_id text PRIMARY KEY REFERENCES servers,
    record    bytea NOT NULL
);

UPDATE schema_migrations SET dirty = false;
