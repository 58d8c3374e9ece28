-- The revocations that the registry made by itself, each under a key that says why. A row whose
-- revocation a person lifted stays, so that it is not made again.
CREATE TABLE automatic_revocations (
    cause         text NOT NULL,
    org           text NOT NULL, -- empty: for all
    package       text NOT NULL,
    revocation_id text NOT NULL UNIQUE REFERENCES revocations DEFERRABLE INITIALLY DEFERRED,
    PRIMARY KEY (package, cause, org)
);

UPDATE schema_migrations SET dirty = false;
