-- Decides when each photo was taken, and so which day's survey it belongs to.

-- The one rule for believing a time, whether a camera, a file's name, an event or a person gives it.
-- `arrived_at` is by the database's own clock. A day's grace covers a camera in another time zone.
CREATE FUNCTION leafscout.is_believable(moment timestamptz, arrived_at timestamptz) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN moment BETWEEN '1990-01-01 00:00+00' AND arrived_at + interval '24 hours';

-- A clock's reading as a moment. With no offset from UTC, the clock runs in the given time zone.
CREATE FUNCTION leafscout.moment_of(clock timestamp, offset_min int, time_zone text)
RETURNS timestamptz LANGUAGE sql STABLE PARALLEL SAFE
RETURN coalesce(
    (clock - make_interval(mins => offset_min)) AT TIME ZONE 'UTC', clock AT TIME ZONE time_zone
);

-- A photo takes the first believable time of a person's, its camera's and its name's, or else that
-- of its upload. No photo is dated after its arrival.
CREATE FUNCTION leafscout.date_upload() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    field_zone text;
    claims timestamptz[];
    believed timestamptz;
BEGIN
    IF NOT leafscout.is_believable(NEW.uploaded_at, NEW.arrived_at) THEN
        NEW.uploaded_at := NEW.arrived_at;
    END IF;
    SELECT f.time_zone, ARRAY[
        leafscout.moment_of(NEW.given_clock, NEW.given_offset_min, f.time_zone),
        leafscout.moment_of(p.camera_clock, p.utc_offset_min, f.time_zone),
        leafscout.moment_of(NEW.name_clock, NULL, f.time_zone)
    ] INTO field_zone, claims
    FROM leafscout.fields f LEFT JOIN leafscout.photos p ON p.sha256 = NEW.sha256
    WHERE f.id = NEW.field_id;
    FOR place IN 1..3 LOOP
        IF leafscout.is_believable(claims[place], NEW.arrived_at) THEN
            believed := claims[place];
            EXIT;
        END IF;
    END LOOP;
    NEW.taken_at := least(coalesce(believed, NEW.uploaded_at), NEW.arrived_at);
    NEW.day := (NEW.taken_at AT TIME ZONE field_zone)::date;
    NEW.date_doubt := CASE
        WHEN believed IS NULL AND NEW.arrived_at < ANY (claims) THEN 'future_date'
        WHEN believed IS NULL THEN 'no_date'
        -- It may be an archive's true date, so it is kept. A person's word is not doubted.
        WHEN believed < NEW.uploaded_at - interval '300 days' AND believed IS DISTINCT FROM claims[1]
            THEN 'old_date'
    END;
    RETURN NEW;
END $$;

CREATE TRIGGER dating BEFORE INSERT OR UPDATE ON leafscout.uploads
FOR EACH ROW EXECUTE FUNCTION leafscout.date_upload();

CREATE FUNCTION leafscout.date_again() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'fields' THEN
        UPDATE leafscout.uploads SET day = day WHERE field_id = NEW.id;
    ELSE
        UPDATE leafscout.uploads SET day = day WHERE id = NEW.upload_id;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER dating AFTER UPDATE ON leafscout.fields
FOR EACH ROW WHEN (OLD.time_zone <> NEW.time_zone) EXECUTE FUNCTION leafscout.date_again();

CREATE TRIGGER dating AFTER UPDATE ON leafscout.photos
FOR EACH ROW EXECUTE FUNCTION leafscout.date_again();

CREATE FUNCTION leafscout.today_in(time_zone text) RETURNS date
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (now() AT TIME ZONE time_zone)::date;
