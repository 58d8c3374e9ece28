-- A private note and a public reason are kept apart. What was stored before is a note,
-- but for a revocation's reason. A lifting's note stays in lift_reason.
ALTER TABLE approvals ADD COLUMN reason text NOT NULL DEFAULT '';

-- Whether only private servers had the target when it was revoked. NULL: not recorded.
ALTER TABLE revocations ADD COLUMN private boolean;
-- The organisations that may know of a private target which nobody listed.
ALTER TABLE revocations ADD COLUMN neighbours bytea;

-- The addresses on other sites that it denied when it was made, each with its organisation.
ALTER TABLE revocations ADD COLUMN borrowed bytea;

-- PostgreSQL reads no member of a JSON text that has a NUL or half a surrogate pair anywhere.
CREATE FUNCTION stored_json(stored bytea) RETURNS json LANGUAGE sql IMMUTABLE STRICT
    RETURN regexp_replace(convert_from(stored, 'UTF8'), '\\u(0000|d[89a-f][0-9a-f]{2})', '\\u0001', 'gi')::json;

-- These are keys by which to find more than a revocation reaches. Package trust says what it does reach.
-- A location is a canonical URL without its scheme, usual port, final slash and query.
CREATE FUNCTION location_of(url text) RETURNS text LANGUAGE sql IMMUTABLE STRICT
    RETURN rtrim(regexp_replace(split_part(url, '?', 1), '^[a-z]+://([^/]*?)(:80|:443)?(/.*)?$', '\1\3'), '/');
-- A site is a location's host without "www.", or the part of it after the last variable.
CREATE FUNCTION site_of(location text) RETURNS text LANGUAGE sql IMMUTABLE STRICT
    RETURN '*' || regexp_replace(regexp_replace(split_part(location, '/', 1), ':[^:\]]*$', ''), '^(.*\}[^.]*\.)?(www\.)*', '');
-- A target's place is a site if it names many locations, and otherwise the one.
CREATE FUNCTION place_of(target bytea) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT SET search_path FROM CURRENT AS $$
DECLARE
    named json := stored_json(target);
    location text := location_of(coalesce(named ->> 'endpoint', named ->> 'origin'));
BEGIN
    IF location LIKE '%{%' OR named ->> 'origin' IS NOT NULL AND location NOT LIKE '%/%' THEN
        RETURN site_of(location);
    END IF;
    RETURN coalesce(location, '');
END $$;

ALTER TABLE revocations ADD COLUMN place text;
UPDATE revocations SET place = place_of(target);
CREATE FUNCTION mark_place() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.place := place_of(NEW.target);
    RETURN NEW;
END $$;
CREATE TRIGGER mark_place BEFORE INSERT ON revocations FOR EACH ROW EXECUTE FUNCTION mark_place();
CREATE INDEX revocations_by_place ON revocations (place);
DROP INDEX revocations_by_origin;
CREATE INDEX origins_by_site ON origins (site_of(location));

-- Every endpoint that a server ever listed, confirmed or not.
CREATE TABLE listed_addresses (
    server_id text NOT NULL REFERENCES servers,
    address   text NOT NULL,
    location  text NOT NULL,
    site      text NOT NULL,
    PRIMARY KEY (server_id, address)
);
CREATE INDEX addresses_by_location ON listed_addresses (location);
CREATE INDEX addresses_by_site ON listed_addresses (site);
CREATE INDEX templates_by_site ON listed_addresses (site) WHERE location LIKE '%{%';

-- Versions from before give up their locators once, so that no revocation reads a version's content.
CREATE TEMPORARY TABLE locators ON COMMIT DROP AS
SELECT server_id, number, fact ->> 'kind' AS kind, fact ->> 'key' AS key
FROM versions, json_array_elements(stored_json(coalesce(content, (SELECT body FROM blobs WHERE hash = content_hash))) -> 'facts') fact
WHERE fact ->> 'kind' IN ('endpoint', 'package', 'command');

INSERT INTO listed_addresses
SELECT server_id, address, location_of(address), site_of(location_of(address))
FROM (SELECT server_id, address FROM confirmed_addresses UNION SELECT server_id, key FROM locators WHERE kind = 'endpoint') listed;

ALTER TABLE versions DISABLE TRIGGER append_only;
UPDATE versions v SET launches = l.launches FROM (
    SELECT server_id, number, convert_to(json_strip_nulls(json_build_object(
        'packages', json_agg(key ORDER BY key) FILTER (WHERE kind = 'package'),
        'commands', json_agg(key ORDER BY key) FILTER (WHERE kind = 'command')))::text, 'UTF8') AS launches
    FROM locators WHERE kind <> 'endpoint' GROUP BY server_id, number
) l WHERE (v.server_id, v.number) = (l.server_id, l.number) AND v.launches IS NULL;
ALTER TABLE versions ENABLE TRIGGER append_only;

UPDATE schema_migrations SET dirty = false;
