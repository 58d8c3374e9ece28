-- What came of each request that may act only once, such as a console's form.
CREATE TABLE answers (
    id      bytea PRIMARY KEY,
    sent_at timestamptz NOT NULL DEFAULT now(),
    sealed  bytea -- NULL while it acts
);
CREATE INDEX answers_by_age ON answers (sent_at);

UPDATE schema_migrations SET dirty = false;
