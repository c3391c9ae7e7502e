-- Keeps the totals of the copies of photos, so that reading them takes no longer as they grow.

-- What is added counts on the day that its copy was kept, even if it is measured later.
CREATE FUNCTION leafscout.note_changed_copy() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    photos int := (TG_OP <> 'DELETE' AND NEW.removed_at IS NULL)::int
        - (TG_OP <> 'INSERT' AND OLD.removed_at IS NULL)::int;
    bytes bigint := coalesce(NEW.size_bytes, 0) - coalesce(OLD.size_bytes, 0);
BEGIN
    IF photos <> 0 OR bytes <> 0 THEN
        INSERT INTO leafscout.storage_days AS d VALUES (
            CASE WHEN photos < 0 OR bytes < 0 THEN now() ELSE NEW.kept_at END, pg_backend_pid() % 16,
            greatest(photos, 0), greatest(-photos, 0), greatest(bytes, 0), greatest(-bytes, 0)
        )
        ON CONFLICT (day, slot) DO UPDATE SET
            photos_added = d.photos_added + excluded.photos_added,
            photos_removed = d.photos_removed + excluded.photos_removed,
            bytes_added = d.bytes_added + excluded.bytes_added,
            bytes_removed = d.bytes_removed + excluded.bytes_removed;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER adding_up AFTER INSERT OR DELETE OR UPDATE OF size_bytes, removed_at
ON leafscout.copies FOR EACH ROW EXECUTE FUNCTION leafscout.note_changed_copy();
