-- A retirement is a ruling too. It ends the approval of one release, which it names.
ALTER TABLE approvals
    DROP CONSTRAINT approvals_outcome_check,
    ADD CONSTRAINT approvals_outcome_check CHECK (outcome IN ('approved', 'rejected', 'withdrawn', 'retired')),
    ADD COLUMN release text NOT NULL DEFAULT '';

-- The packages and commands that a server had ever listed when it was revoked.
ALTER TABLE revocations ADD COLUMN launches bytea;

UPDATE schema_migrations SET dirty = false;
