CREATE SCHEMA report;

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

-- Each photo once, placed in its survey and site. Until a worker has read an upload, nobody knows
-- whether it is a copy or when it was taken, so it stands as a photo of the day it arrived.
CREATE VIEW leafscout.placed_photos AS
SELECT
    u.id AS photo_id,
    f.name AS field,
    (captured.at AT TIME ZONE f.time_zone)::date AS day,
    coalesce(
        u.method,
        CASE WHEN u.camera IS NOT NULL THEN 'fixed_camera' WHEN p.from_drone THEN 'drone' END,
        'handheld'
    ) AS method,
    coalesce(
        'camera ' || lower(u.camera),
        'cell ' || cell.north || ' '
            || floor(p.longitude * 11132 * cos(radians((cell.north + 0.5) / 11132))),
        'photo ' || u.id
    ) AS site,
    u.name AS photo,
    CASE WHEN r.id IS NOT NULL THEN 'done' ELSE j.state END AS state,
    CASE WHEN r.id IS NULL THEN j.reason END AS reason,
    captured.at AS taken_at,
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
    SELECT coalesce(
        (u.given_clock - make_interval(mins => u.given_offset_min)) AT TIME ZONE 'UTC',
        u.given_clock AT TIME ZONE f.time_zone,
        (p.camera_clock - make_interval(mins => p.utc_offset_min)) AT TIME ZONE 'UTC',
        p.camera_clock AT TIME ZONE f.time_zone,
        u.uploaded_at
    ) AS at
) captured
-- A degree of latitude holds 11,132 cells of 10 m.
CROSS JOIN LATERAL (SELECT floor(p.latitude * 11132) AS north) cell
WHERE u.sha256 IS NULL OR p.upload_id IS NOT NULL;

CREATE VIEW leafscout.counted_photos AS SELECT * FROM leafscout.placed_photos WHERE NOT excluded;

CREATE VIEW report.photos AS
SELECT
    photo_id, field, day, method, site, photo, state, reason, taken_at, taken_at_is_upload_time,
    latitude, longitude, width, height, camera, bay, camera_model, flight_height_m,
    gimbal_pitch_deg, targeted, excluded, synthetic, sha256, bundle, quality, advice,
    CASE WHEN state = 'done' THEN
        (SELECT count(*) FROM leafscout.leaves l WHERE l.result_id = p.result_id)
    END AS leaves
FROM leafscout.placed_photos p;

CREATE VIEW report.leaves AS
SELECT
    l.id AS leaf_id, p.photo_id, p.field, p.day, p.method, p.site, p.photo, p.taken_at, p.latitude,
    p.longitude, l.outcome, l.diagnosis, l.confidence, l.ranked, l.severity_pct, l.x0, l.y0, l.x1,
    l.y1, l.area_px, l.score, l.outline, p.targeted, p.synthetic, p.bundle
FROM leafscout.counted_photos p
JOIN leafscout.leaves l USING (result_id);

CREATE VIEW report.lesions AS
SELECT
    s.leaf_id, s.number, l.photo_id, l.field, l.day, l.method, l.photo, l.diagnosis, s.x0, s.y0,
    s.x1, s.y1, s.area_px, s.score, s.outline, l.synthetic, l.bundle
FROM report.leaves l
JOIN leafscout.lesions s USING (leaf_id);

-- One row per site of a survey. A site's photos show the same leaves again, so its counts are
-- means over its photos. Photos aimed at sick plants are no sample, and are left out.
CREATE VIEW leafscout.sites AS
SELECT
    field, day, method, site, synthetic,
    string_agg(DISTINCT bundle, '+') AS bundles,
    count(l.assessed) AS photos,
    coalesce(avg(l.assessed), 0)::float8 AS assessed,
    coalesce(avg(l.unidentified), 0)::float8 AS unidentified,
    coalesce(avg(l.uncertain), 0)::float8 AS uncertain,
    array_agg(result_id) FILTER (WHERE l.assessed > 0) AS result_ids
FROM leafscout.counted_photos p
LEFT JOIN LATERAL (
    SELECT
        count(*) FILTER (WHERE outcome IN ('diagnosed', 'diseased')) AS assessed,
        count(*) FILTER (WHERE outcome = 'diseased') AS unidentified,
        count(*) FILTER (WHERE outcome = 'uncertain') AS uncertain
    FROM leafscout.leaves l WHERE l.result_id = p.result_id
) l ON p.state = 'done' AND NOT p.targeted
GROUP BY field, day, method, site, synthetic;

CREATE VIEW report.surveys AS
SELECT
    s.*,
    s.photos_waiting > 0 AS provisional,
    coalesce(
        sampled.assessed < 30 OR sampled.uncertain > sampled.assessed
            OR s.photos_failed > s.photos_done,
        true
    ) AS inconclusive
FROM (
    SELECT
        field, day, method,
        count(*) FILTER (WHERE state = 'done') AS photos_done,
        count(*) FILTER (WHERE state = 'failed') AS photos_failed,
        count(*) FILTER (WHERE state IN ('queued', 'running')) AS photos_waiting,
        count(*) FILTER (WHERE targeted) AS photos_targeted,
        count(DISTINCT site) FILTER (WHERE state = 'done' AND NOT targeted) AS sites,
        sum(l.leaves)::bigint AS leaves,
        sum(l.diagnosed)::bigint AS leaves_diagnosed,
        sum(l.diseased)::bigint AS leaves_diseased,
        sum(l.uncertain)::bigint AS leaves_uncertain,
        sum(l.not_tomato)::bigint AS leaves_not_tomato,
        sum(l.unusable)::bigint AS leaves_unusable,
        synthetic,
        string_agg(DISTINCT bundle, '+' ORDER BY bundle) AS bundle
    FROM leafscout.counted_photos p
    CROSS JOIN LATERAL (
        SELECT
            count(*) AS leaves,
            count(*) FILTER (WHERE outcome = 'diagnosed') AS diagnosed,
            count(*) FILTER (WHERE outcome = 'diseased') AS diseased,
            count(*) FILTER (WHERE outcome = 'uncertain') AS uncertain,
            count(*) FILTER (WHERE outcome = 'not_tomato') AS not_tomato,
            count(*) FILTER (WHERE outcome = 'unusable') AS unusable
        FROM leafscout.leaves l WHERE l.result_id = p.result_id
    ) l
    GROUP BY field, day, method, synthetic
) s
LEFT JOIN (
    SELECT field, day, method, sum(assessed) AS assessed, sum(uncertain) AS uncertain
    FROM leafscout.sites GROUP BY field, day, method
) sampled USING (field, day, method);

-- Rounded, because sums of site means can pass the whole by a rounding error.
CREATE FUNCTION leafscout.share(part float8, whole float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN round((part / nullif(whole, 0))::numeric, 12)::float8;

-- The 97.5th percentile of Student's t: tabulated at first, then by its series in 1 / df.
CREATE FUNCTION leafscout.t_975(df bigint) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN df <= 4 THEN (ARRAY[12.7062, 4.3027, 3.1824, 2.7764])[greatest(df, 1)]
    ELSE 1.959964 + 2.372272 / df + 2.822499 / df ^ 2 + 2.555850 / df ^ 3 + 1.589534 / df ^ 4
END;

-- One end of Wilson's 95 % interval: side is -1 or 1.
CREATE FUNCTION leafscout.wilson_95(share float8, sample float8, side int) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN share = (side + 1) / 2 THEN share
    ELSE (
        share + 1.920729 / sample
        + side * 1.959964 * sqrt(greatest(share * (1 - share), 0) / sample + 0.960365 / sample ^ 2)
    ) / (1 + 3.841459 / sample)
END;

-- The severity below which a given share of the weight lies. Severities come sorted.
CREATE FUNCTION leafscout.weighted_percentile(severities float8[], weights float8[], share float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    SELECT min(severity) FROM (
        SELECT severity, sum(weight) OVER (ORDER BY place) / sum(weight) OVER () AS reached
        FROM unnest(severities, weights) WITH ORDINALITY AS leaf (severity, weight, place)
    ) running
    WHERE reached >= share - 1e-9
);

CREATE VIEW report.survey_diseases AS
SELECT
    s.field, s.day, s.method, d.disease,
    coalesce(found.leaves, 0)::bigint AS leaves_affected,
    s.leaves_assessed,
    s.sites,
    share.incidence,
    leafscout.wilson_95(share.incidence, effective.leaves, -1) AS incidence_low,
    leafscout.wilson_95(share.incidence, effective.leaves, 1) AS incidence_high,
    CASE WHEN d.disease IN ('any_disease', 'unidentified') THEN share.incidence
        ELSE leafscout.share(coalesce(found.affected, 0) + s.unidentified, s.assessed)
    END AS incidence_with_unidentified,
    clustering.design_effect,
    CASE WHEN d.disease = ANY (b.rated) AND (found.leaves IS NULL OR found.rated > 0)
        THEN coalesce(found.severity, 0) / nullif(s.assessed, 0)
    END AS severity_mean_all_leaves_pct,
    found.severity / nullif(found.rated, 0) AS severity_mean_affected_leaves_pct,
    leafscout.weighted_percentile(found.severities, found.weights, 0.5)
        AS severity_median_affected_leaves_pct,
    leafscout.weighted_percentile(found.severities, found.weights, 0.9)
        AS severity_p90_affected_leaves_pct,
    s.synthetic, b.bundle
FROM (
    SELECT
        field, day, method, synthetic,
        string_to_array(string_agg(DISTINCT bundles, '+'), '+') AS bundles,
        sum(assessed * photos)::bigint AS leaves_assessed,
        count(*) FILTER (WHERE assessed > 0) AS sites,
        sum(assessed) AS assessed,
        sum(assessed ^ 2) AS assessed_squared,
        sum(unidentified) AS unidentified
    FROM leafscout.sites
    GROUP BY field, day, method, synthetic
) s
-- A survey has several bundles only if photos came both before and after an activation.
CROSS JOIN LATERAL (
    SELECT
        string_agg(DISTINCT id, '+' ORDER BY id) AS bundle,
        array_agg(DISTINCT disease) AS diseases,
        array_agg(DISTINCT disease) FILTER (WHERE disease <> ALL (without_lesions)) AS rated
    FROM leafscout.bundles, unnest(diseases || ARRAY['any_disease', 'unidentified']) AS disease
    WHERE id = ANY (s.bundles)
) b
CROSS JOIN unnest(b.diseases) AS d (disease)
LEFT JOIN (
    SELECT
        field, day, method, disease,
        count(*) AS leaves,
        sum(weight) AS affected,
        sum(weight * affected_at_site) AS affected_squared,
        sum(weight * assessed) AS affected_by_assessed,
        sum(weight * severity_pct) AS severity,
        sum(weight) FILTER (WHERE severity_pct IS NOT NULL) AS rated,
        array_agg(severity_pct ORDER BY severity_pct) FILTER (WHERE severity_pct IS NOT NULL)
            AS severities,
        array_agg(weight ORDER BY severity_pct) FILTER (WHERE severity_pct IS NOT NULL) AS weights
    FROM (
        SELECT
            field, day, method, disease, assessed, l.severity_pct,
            1 / photos::float8 AS weight,
            count(*) OVER (PARTITION BY field, day, method, site, disease) / photos::float8
                AS affected_at_site
        FROM leafscout.sites
        JOIN leafscout.leaves l ON l.result_id = ANY (result_ids)
        CROSS JOIN LATERAL (VALUES (coalesce(diagnosis, 'unidentified')), ('any_disease')) d (disease)
        WHERE outcome = 'diseased' OR diagnosis <> 'healthy'
    ) leaf
    GROUP BY field, day, method, disease
) found USING (field, day, method, disease)
CROSS JOIN leafscout.share(coalesce(found.affected, 0), s.assessed) AS share (incidence)
-- The variance of a ratio across sites, over that of leaves drawn one by one.
CROSS JOIN LATERAL (
    SELECT CASE WHEN share.incidence IS NOT NULL THEN greatest(
        1,
        s.sites * (
            found.affected_squared - 2 * share.incidence * found.affected_by_assessed
            + share.incidence ^ 2 * s.assessed_squared
        ) / nullif((s.sites - 1) * s.assessed * share.incidence * (1 - share.incidence), 0)
    ) END AS design_effect
) clustering
-- Few sites say little of the design effect, so the sample shrinks by (z / t)^2, though never below
-- one leaf per site.
CROSS JOIN LATERAL (
    SELECT nullif(greatest(
        s.assessed / clustering.design_effect * (1.959964 / leafscout.t_975(s.sites - 1)) ^ 2,
        least(s.sites, s.assessed)
    ), 0) AS leaves
) effective;
