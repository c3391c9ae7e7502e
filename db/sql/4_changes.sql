-- Whatever changes a field's day notes it in `changes`, in the same transaction. The stored
-- summaries of that day are then out of use until `db/summaries.py` has made them again.

CREATE FUNCTION leafscout.note_changed_uploads() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO leafscout.changes (field_id, day) SELECT DISTINCT field_id, day FROM before;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO leafscout.changes (field_id, day) SELECT DISTINCT field_id, day FROM after;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER added AFTER INSERT ON leafscout.uploads REFERENCING NEW TABLE AS after
EXECUTE FUNCTION leafscout.note_changed_uploads();

-- This also covers each job that is done, since its commit updates its upload.
CREATE TRIGGER altered AFTER UPDATE ON leafscout.uploads
REFERENCING OLD TABLE AS before NEW TABLE AS after
EXECUTE FUNCTION leafscout.note_changed_uploads();

CREATE TRIGGER removed AFTER DELETE ON leafscout.uploads REFERENCING OLD TABLE AS before
EXECUTE FUNCTION leafscout.note_changed_uploads();

CREATE FUNCTION leafscout.note_changed_photo() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'jobs' THEN
        INSERT INTO leafscout.changes (field_id, day)
        SELECT field_id, day FROM leafscout.uploads WHERE id = NEW.upload_id;
    ELSE
        INSERT INTO leafscout.changes (field_id, day)
        SELECT field_id, day FROM leafscout.uploads WHERE sha256 IN (NEW.sha256, OLD.sha256);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER failing AFTER UPDATE OF state ON leafscout.jobs
FOR EACH ROW WHEN ((OLD.state = 'failed') <> (NEW.state = 'failed'))
EXECUTE FUNCTION leafscout.note_changed_photo();

CREATE TRIGGER correcting AFTER INSERT OR UPDATE OR DELETE ON leafscout.corrections
FOR EACH ROW EXECUTE FUNCTION leafscout.note_changed_photo();

-- A change that `retracts` takes back something that a diagnosed photo showed. New photos never do.
CREATE FUNCTION leafscout.note_retraction() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'leaves' THEN
        INSERT INTO leafscout.changes (field_id, day, retracts)
        SELECT field_id, day, true FROM leafscout.placed_photos WHERE result_id = OLD.result_id;
    ELSIF TG_OP = 'DELETE' OR EXISTS (
        SELECT FROM leafscout.photos JOIN leafscout.results USING (sha256)
        WHERE upload_id = OLD.id AND bundle_id = OLD.bundle_id
    ) THEN
        INSERT INTO leafscout.changes (field_id, day, retracts) VALUES (OLD.field_id, OLD.day, true);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER retracting AFTER UPDATE OF correction_id ON leafscout.leaves FOR EACH ROW WHEN (
    coalesce(OLD.corrected_diagnosis, OLD.corrected_outcome, OLD.diagnosis, OLD.outcome) NOT IN (
        'healthy', coalesce(NEW.corrected_diagnosis, NEW.corrected_outcome, NEW.diagnosis, NEW.outcome)
    )
) EXECUTE FUNCTION leafscout.note_retraction();

CREATE TRIGGER retracting AFTER UPDATE ON leafscout.uploads FOR EACH ROW WHEN (
    OLD.sha256 IS NOT NULL
    AND (OLD.field_id, OLD.day, OLD.method, OLD.camera, OLD.targeted, OLD.excluded, OLD.bundle_id)
    IS DISTINCT FROM
        (NEW.field_id, NEW.day, NEW.method, NEW.camera, NEW.targeted, NEW.excluded, NEW.bundle_id)
) EXECUTE FUNCTION leafscout.note_retraction();

CREATE TRIGGER deleting AFTER DELETE ON leafscout.uploads
FOR EACH ROW WHEN (OLD.sha256 IS NOT NULL) EXECUTE FUNCTION leafscout.note_retraction();
