-- The names that admins chose for servers in hosts' lists. Replicas read them with the rulings.
CREATE TABLE export_names (
    org       text NOT NULL REFERENCES organizations,
    server_id text NOT NULL REFERENCES servers,
    name      text, -- NULL: the default again. Replicas would never learn that a row is gone.
    sequence  bigint NOT NULL,
    changed   xid8 NOT NULL DEFAULT pg_current_xact_id(),
    PRIMARY KEY (server_id, org),
    UNIQUE (org, name)
);
CREATE INDEX export_names_by_change ON export_names (changed);
CREATE TRIGGER mark_changed BEFORE UPDATE ON export_names FOR EACH ROW EXECUTE FUNCTION mark_changed();

UPDATE schema_migrations SET dirty = false;
