-- A browser's session that was started with a pasted token names that token, and ends with it.
ALTER TABLE tokens ADD COLUMN parent_id text;
CREATE INDEX tokens_by_parent ON tokens (parent_id) WHERE parent_id IS NOT NULL;

UPDATE schema_migrations SET dirty = false;
