-- Places each photo in its field and site, and gives each leaf its final diagnosis.

-- The smallest field whose boundary holds a position, or else `unassigned`.
CREATE FUNCTION leafscout.field_at(longitude float8, latitude float8) RETURNS bigint
LANGUAGE sql STABLE PARALLEL SAFE
RETURN coalesce((
    SELECT field_id FROM leafscout.rings
    WHERE edge @> point(longitude, latitude)
    GROUP BY field_id, part HAVING max(hole) = 0
    ORDER BY max(abs(area(path(edge)))), field_id LIMIT 1
), 0);

-- Of the cells that are bright in either of two fine fingerprints, the share that is bright in both,
-- once they are lined up to within three cells, or 5 % of the frame. The middle must agree too, so
-- that different leaves on one table differ. The floor of 64 cells keeps blank frames apart.
CREATE FUNCTION leafscout.likeness(one bit(4096), other bit(4096)) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    SELECT max(least(
        bit_count(shared)::float8 / greatest(bit_count(either), 64),
        bit_count(shared & middle)::float8 / greatest(bit_count(either & middle), 64)
    ))
    FROM (
        SELECT one & (other << 64 * down + across), one | (other << 64 * down + across)
        FROM generate_series(-3, 3) down, generate_series(-3, 3) across OFFSET 0
    ) lined_up (shared, either), (
        SELECT ('x' || repeat('0', 256) || repeat('0000ffffffff0000', 32))::bit(4096) OFFSET 0
    ) cells (middle)
);

-- The fingerprints that opened the sites just before and after an upload. With no sort allowed,
-- Postgres reads no more of the index than that, whatever the table's statistics say.
CREATE FUNCTION leafscout.sites_around(the_upload bigint, each_way int)
RETURNS SETOF leafscout.fingerprints LANGUAGE sql STABLE SET enable_sort = off
BEGIN ATOMIC
    (
        SELECT * FROM leafscout.fingerprints WHERE opens_site AND upload_id < the_upload
        ORDER BY upload_id DESC LIMIT each_way
    ) UNION ALL (
        SELECT * FROM leafscout.fingerprints WHERE opens_site AND upload_id > the_upload
        ORDER BY upload_id LIMIT each_way
    );
END;

-- Each photo once. An upload that no worker has read may yet prove to be a copy.
-- Postgres reorders at most eight joined tables. This has seven, so that a query can start from a
-- leaf and need not read every upload.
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
        'camera ' || lower(u.camera), in_plot.name, 'cell ' || cell.north || ' ' || cell.east,
        'photo ' || coalesce(u.same_view_as, u.id)
    ) AS site,
    coalesce(in_plot.latitude, (cell.north + 0.5) / 11132) AS cell_latitude,
    coalesce(in_plot.longitude, (cell.east + 0.5) / cell.cells_a_degree) AS cell_longitude,
    u.name AS photo,
    CASE WHEN r.id IS NOT NULL THEN 'done' ELSE j.state END AS state,
    CASE WHEN r.id IS NULL THEN j.reason END AS reason,
    CASE WHEN j.priority = 0 THEN j.queued_at END AS announced_at,
    j.finished_at,
    u.taken_at,
    coalesce(u.date_doubt IN ('no_date', 'future_date'), false) AS taken_at_is_upload_time,
    u.date_doubt,
    u.arrived_at,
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
    (SELECT estimates_severity FROM leafscout.bundles WHERE id = u.bundle_id) AS severity_is_estimate,
    r.quality,
    r.advice,
    r.id AS result_id
FROM leafscout.uploads u
JOIN leafscout.fields f ON f.id = u.field_id
LEFT JOIN leafscout.cameras c ON c.field_id = u.field_id AND lower(c.name) = lower(u.camera)
LEFT JOIN leafscout.jobs j ON j.upload_id = u.id AND j.bundle_id = u.bundle_id
LEFT JOIN leafscout.photos p ON p.upload_id = u.id
LEFT JOIN leafscout.results r ON r.sha256 = p.sha256 AND r.bundle_id = u.bundle_id
CROSS JOIN LATERAL (
    SELECT north, cells_a_degree, floor(p.longitude * cells_a_degree) AS east
    -- A degree of latitude holds 11,132 cells of 10 m.
    FROM (SELECT CASE WHEN NOT p.position_is_of_video THEN floor(p.latitude * 11132) END AS north) band,
        LATERAL (SELECT 11132 * cos(radians((north + 0.5) / 11132)) AS cells_a_degree) width
) cell
LEFT JOIN LATERAL (
    -- GPS wanders further than a small plot's sites are wide, so photos of one view all count where
    -- the first of them was taken.
    SELECT site.* FROM leafscout.site_grids grid CROSS JOIN LATERAL (
        SELECT own.longitude, own.latitude, own.flight_height_m
        FROM leafscout.uploads first JOIN leafscout.photos own ON own.upload_id = first.id
        WHERE first.id IN (u.same_view_as, u.id) AND own.latitude IS NOT NULL
            AND NOT own.position_is_of_video
            AND first.field_id = u.field_id AND first.day = u.day AND grid.field_id IS NOT NULL
        ORDER BY first.id = u.id LIMIT 1
    ) view
    CROSS JOIN leafscout.site_in_plot(grid, point(view.longitude, view.latitude), view.flight_height_m) site
    WHERE grid.field_id = u.field_id OFFSET 0
) in_plot ON true
WHERE u.sha256 IS NULL OR p.upload_id IS NOT NULL;

CREATE VIEW leafscout.counted_photos AS SELECT * FROM leafscout.placed_photos WHERE NOT excluded;

-- Only a leaf that was judged healthy or diseased enters a figure.
CREATE FUNCTION leafscout.is_assessed(outcome text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN outcome IN ('diagnosed', 'diseased');

-- Each box that the networks took for a leaf, with a person's correction in place of their answer.
CREATE VIEW leafscout.judged_boxes AS
SELECT
    *,
    leafscout.is_assessed(outcome) AS assessed,
    CASE outcome WHEN 'diseased' THEN 'unidentified' ELSE nullif(diagnosis, 'healthy') END AS disease
FROM (
    SELECT
        id AS leaf_id, result_id, ranked, ranked_names, ranked_chances, note, x0, y0, x1, y1,
        area_px, score, outline,
        correction_id IS NOT NULL AS reviewed,
        coalesce(diagnosis, outcome) AS model_finding,
        coalesce(corrected_outcome, outcome) AS outcome,
        CASE WHEN correction_id IS NULL THEN diagnosis ELSE corrected_diagnosis END AS diagnosis,
        CASE WHEN correction_id IS NULL THEN confidence ELSE 1 END AS confidence,
        CASE WHEN correction_id IS NULL THEN severity_pct ELSE corrected_severity_pct END
            AS severity_pct,
        CASE
            WHEN correction_id IS NULL OR corrected_outcome = 'diseased' THEN candidates
            WHEN corrected_diagnosis <> 'healthy' THEN ARRAY[corrected_diagnosis]
        END AS candidates
    FROM leafscout.unpacked_leaves
) l;

-- A box that a person called `no_leaf` counts in nothing, not even among the leaves found.
CREATE VIEW leafscout.judged_leaves AS
SELECT * FROM leafscout.judged_boxes WHERE outcome <> 'no_leaf';

CREATE OR REPLACE VIEW report.photos AS
SELECT
    photo_id, field, day, method, site, photo, state, reason, taken_at, taken_at_is_upload_time,
    latitude, longitude, width, height, camera, bay, camera_model, flight_height_m,
    gimbal_pitch_deg, targeted, excluded, synthetic, sha256, bundle, quality, advice,
    CASE WHEN state = 'done' THEN
        (SELECT count(*) FROM leafscout.judged_leaves l WHERE l.result_id = p.result_id)
    END AS leaves,
    date_doubt, (SELECT name FROM leafscout.videos WHERE sha256 = frame.video_sha256) AS video,
    frame.second AS video_second
FROM leafscout.placed_photos p LEFT JOIN leafscout.video_frames frame ON frame.upload_id = p.photo_id;

CREATE VIEW leafscout.placed_boxes AS
SELECT
    l.leaf_id, p.photo_id, p.field, p.day, p.method, p.site, p.photo, p.taken_at, p.latitude,
    p.longitude, l.outcome, l.diagnosis, l.confidence, l.ranked, l.severity_pct,
    p.severity_is_estimate,
    report.horsfall_barratt(l.severity_pct) AS horsfall_barratt, l.reviewed, l.model_finding, l.note,
    l.x0, l.y0, l.x1, l.y1, l.area_px, l.score, l.outline, p.targeted, p.synthetic, p.sha256, p.bundle,
    l.candidates
FROM leafscout.counted_photos p
JOIN leafscout.judged_boxes l USING (result_id);

CREATE OR REPLACE VIEW report.leaves AS SELECT * FROM leafscout.placed_boxes WHERE outcome <> 'no_leaf';

-- Each leaf looks up its own lesions. Where few have any, Postgres would read every leaf for them.
CREATE OR REPLACE VIEW report.lesions AS
SELECT
    l.leaf_id, s.number, p.photo_id, p.field, p.day, p.method, p.photo, l.diagnosis, s.x0, s.y0,
    s.x1, s.y1, s.area_px, s.score, s.outline, p.synthetic, p.bundle
FROM leafscout.counted_photos p
JOIN leafscout.judged_leaves l USING (result_id)
CROSS JOIN LATERAL (SELECT * FROM leafscout.lesions WHERE leaf_id = l.leaf_id OFFSET 0) s
WHERE NOT l.reviewed OR l.severity_pct > 0;
