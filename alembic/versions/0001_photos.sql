-- Places each photo in its field, day and site, and gives each leaf its last word.

INSERT INTO leafscout.fields (id, name, time_zone, synthetic) VALUES (0, 'unassigned', 'UTC', false);

-- The smallest field whose boundary holds a position, or else `unassigned`.
CREATE FUNCTION leafscout.field_at(longitude float8, latitude float8) RETURNS bigint
LANGUAGE sql STABLE PARALLEL SAFE
RETURN coalesce((
    SELECT field_id FROM leafscout.rings
    WHERE edge @> point(longitude, latitude)
    GROUP BY field_id, part HAVING max(hole) = 0
    ORDER BY max(abs(area(path(edge)))), field_id LIMIT 1
), 0);

-- Until a worker has read an upload, nobody knows when it was taken, so it stands as a photo of the
-- day it arrived.
CREATE FUNCTION leafscout.date_upload() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT taken.at, (taken.at AT TIME ZONE f.time_zone)::date INTO NEW.taken_at, NEW.day
    FROM leafscout.fields f
    LEFT JOIN leafscout.photos p ON p.sha256 = NEW.sha256
    CROSS JOIN coalesce(
        (NEW.given_clock - make_interval(mins => NEW.given_offset_min)) AT TIME ZONE 'UTC',
        NEW.given_clock AT TIME ZONE f.time_zone,
        (p.camera_clock - make_interval(mins => p.utc_offset_min)) AT TIME ZONE 'UTC',
        p.camera_clock AT TIME ZONE f.time_zone,
        NEW.uploaded_at
    ) AS taken (at)
    WHERE f.id = NEW.field_id;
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

-- Each photo once. An upload that no worker has read may yet prove to be a copy.
CREATE VIEW leafscout.placed_photos AS
SELECT
    u.id AS photo_id,
    u.field_id,
    f.name AS field,
    u.day,
    coalesce(
        u.method,
        CASE WHEN u.camera IS NOT NULL THEN 'fixed_camera' WHEN p.from_drone THEN 'drone' END,
        'handheld'
    ) AS method,
    coalesce(
        'camera ' || lower(u.camera), 'cell ' || cell.north || ' ' || cell.east, 'photo ' || u.id
    ) AS site,
    (cell.north + 0.5) / 11132 AS cell_latitude,
    (cell.east + 0.5) / cell.cells_a_degree AS cell_longitude,
    u.name AS photo,
    CASE WHEN r.id IS NOT NULL THEN 'done' ELSE j.state END AS state,
    CASE WHEN r.id IS NULL THEN j.reason END AS reason,
    CASE WHEN j.priority = 0 THEN j.queued_at END AS announced_at,
    j.finished_at,
    u.taken_at,
    coalesce(u.given_clock, p.camera_clock) IS NULL AS taken_at_is_upload_time,
    coalesce(p.latitude, c.latitude) AS latitude,
    coalesce(p.longitude, c.longitude) AS longitude,
    p.width,
    p.height,
    coalesce(c.name, u.camera) AS camera,
    c.bay,
    p.camera_model,
    p.flight_height_m,
    p.gimbal_pitch_deg,
    u.targeted,
    u.excluded,
    f.synthetic,
    u.sha256,
    u.bundle_id AS bundle,
    b.estimates_severity AS severity_is_estimate,
    r.quality,
    r.advice,
    r.id AS result_id
FROM leafscout.uploads u
JOIN leafscout.fields f ON f.id = u.field_id
LEFT JOIN leafscout.bundles b ON b.id = u.bundle_id
LEFT JOIN leafscout.cameras c ON c.field_id = u.field_id AND lower(c.name) = lower(u.camera)
LEFT JOIN leafscout.jobs j ON j.upload_id = u.id AND j.bundle_id = u.bundle_id
LEFT JOIN leafscout.photos p ON p.upload_id = u.id
LEFT JOIN leafscout.results r ON r.sha256 = p.sha256 AND r.bundle_id = u.bundle_id
CROSS JOIN LATERAL (
    SELECT north, cells_a_degree, floor(p.longitude * cells_a_degree) AS east
    -- A degree of latitude holds 11,132 cells of 10 m.
    FROM (SELECT floor(p.latitude * 11132) AS north) band,
        LATERAL (SELECT 11132 * cos(radians((north + 0.5) / 11132)) AS cells_a_degree) width
) cell
WHERE u.sha256 IS NULL OR p.upload_id IS NOT NULL;

CREATE VIEW leafscout.counted_photos AS SELECT * FROM leafscout.placed_photos WHERE NOT excluded;

-- Each leaf, with a person's correction in place of the networks' answer.
CREATE VIEW leafscout.judged_leaves AS
SELECT
    *,
    outcome IN ('diagnosed', 'diseased') AS assessed,
    CASE outcome WHEN 'diseased' THEN 'unidentified' ELSE nullif(diagnosis, 'healthy') END AS disease
FROM (
    SELECT
        id AS leaf_id, result_id, ranked, note, x0, y0, x1, y1, area_px, score, outline,
        correction_id IS NOT NULL AS reviewed,
        coalesce(diagnosis, outcome) AS model_finding,
        coalesce(corrected_outcome, outcome) AS outcome,
        CASE WHEN correction_id IS NULL THEN diagnosis ELSE corrected_diagnosis END AS diagnosis,
        CASE WHEN correction_id IS NULL THEN confidence ELSE 1 END AS confidence,
        CASE WHEN correction_id IS NULL THEN severity_pct ELSE corrected_severity_pct END
            AS severity_pct
    FROM leafscout.leaves
) l;
