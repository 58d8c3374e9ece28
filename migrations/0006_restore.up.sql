-- Set by a restore that could not tell what was revoked since the backup, until an operator releases it.
ALTER TABLE instance ADD COLUMN held boolean NOT NULL DEFAULT false;

-- Set by a restore on a server that had changed since the backup, until it is seen after that time.
ALTER TABLE servers ADD COLUMN outdated_at timestamptz;

-- What a revocation reached before a restore, which may have taken the servers behind that.
ALTER TABLE revocations ADD COLUMN carried bytea, DROP CONSTRAINT revocations_server_id_fkey;
CREATE INDEX carried_revocations ON revocations (server_id) WHERE carried IS NOT NULL;

-- The journal learns from the trail of what leaves no row behind.
ALTER TABLE audit ADD COLUMN changed xid8 NOT NULL DEFAULT pg_current_xact_id();
CREATE INDEX audit_by_change ON audit (changed);

UPDATE schema_migrations SET dirty = false;
