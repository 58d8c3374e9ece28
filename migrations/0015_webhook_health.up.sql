-- A webhook's name, how its receiver fares, and when that may be sent the next message.
ALTER TABLE webhooks
    ADD COLUMN name          text NOT NULL DEFAULT '',
    ADD COLUMN delivered_at  timestamptz,
    ADD COLUMN failing_since timestamptz,
    ADD COLUMN problem       text NOT NULL DEFAULT '',
    ADD COLUMN gone          boolean NOT NULL DEFAULT false,
    ADD COLUMN not_before    timestamptz NOT NULL DEFAULT now();
ALTER TABLE deliveries ADD COLUMN next_try_at timestamptz NOT NULL DEFAULT now();
CREATE INDEX deliveries_pending ON deliveries (webhook_id, position) WHERE status = 'pending';

UPDATE webhooks w SET delivered_at = (SELECT max(created_at) FROM deliveries WHERE webhook_id = w.id AND status = 'delivered');
UPDATE webhooks w SET failing_since = (
    SELECT min(created_at) FROM deliveries
    WHERE webhook_id = w.id AND status <> 'delivered' AND attempts IS NOT NULL AND created_at > coalesce(w.delivered_at, '-infinity'));
UPDATE webhooks SET problem = 'its last message did not get through' WHERE failing_since IS NOT NULL;

UPDATE schema_migrations SET dirty = false;
