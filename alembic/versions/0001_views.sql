-- The views of photos, leaves and surveys.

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
    l.leaf_id, p.photo_id, p.field, p.day, p.method, p.site, p.photo, p.taken_at, p.latitude,
    p.longitude, l.outcome, l.diagnosis, l.confidence, l.ranked, l.severity_pct,
    p.severity_is_estimate,
    report.horsfall_barratt(l.severity_pct) AS horsfall_barratt, l.reviewed, l.model_finding, l.note,
    l.x0, l.y0, l.x1, l.y1, l.area_px, l.score, l.outline, p.targeted, p.synthetic, p.sha256, p.bundle
FROM leafscout.counted_photos p
JOIN leafscout.judged_leaves l USING (result_id);

CREATE VIEW report.lesions AS
SELECT
    leaf_id, s.number, p.photo_id, p.field, p.day, p.method, p.photo, l.diagnosis, s.x0, s.y0,
    s.x1, s.y1, s.area_px, s.score, s.outline, p.synthetic, p.bundle
FROM leafscout.counted_photos p
JOIN leafscout.judged_leaves l USING (result_id)
JOIN leafscout.lesions s USING (leaf_id)
WHERE NOT l.reviewed OR l.severity_pct > 0;

CREATE VIEW leafscout.covered_surveys AS
SELECT
    *,
    photos_waiting > 0 OR coalesce(last_event_at > now() - interval '10 minutes', false)
        AS provisional,
    too_few_leaves OR photos_failed > photos_done AS inconclusive
FROM leafscout.current_surveys;

-- Each survey's diseases, beside its coverage.
CREATE VIEW leafscout.findings AS
SELECT
    d.*,
    report.wilson(incidence, effective_leaves, -1.959964) AS incidence_low,
    report.wilson(incidence, effective_leaves, 1.959964) AS incidence_high,
    s.leaves_assessed, s.photos_done, s.photos_failed, s.photos_waiting, s.provisional,
    s.inconclusive, s.last_result_at, s.severity_is_estimate, s.bundle
FROM leafscout.current_diseases d
JOIN leafscout.covered_surveys s USING (field, day, method);

CREATE VIEW report.survey_diseases AS
SELECT
    field, day, method, disease, leaves_affected, leaves_assessed, sites, incidence, incidence_low,
    incidence_high, incidence_with_unidentified, design_effect, beyond_false_alarms, credible,
    severity_mean_all_leaves_pct, severity_mean_affected_leaves_pct,
    severity_median_affected_leaves_pct, severity_p90_affected_leaves_pct, severity_index,
    severity_histogram, severity_is_estimate,
    photos_done, photos_failed, photos_waiting, provisional, inconclusive,
    synthetic, bundle
FROM leafscout.findings;

CREATE VIEW report.surveys AS
SELECT
    field, day, method,
    CASE
        WHEN found THEN 'disease_found'
        WHEN inconclusive OR in_doubt THEN 'inconclusive'
        ELSE 'not_detected'
    END AS status,
    photos_done, photos_failed, photos_waiting, photos_targeted, sites,
    leaves_diagnosed + leaves_diseased + leaves_uncertain + leaves_not_tomato + leaves_unusable
        AS leaves,
    leaves_diagnosed, leaves_diseased, leaves_uncertain, leaves_not_tomato, leaves_unusable,
    provisional, inconclusive,
    -- A file that cannot be read, or has not been yet, stands on the day of its upload.
    photos_done = 0 AND 10 * (photos_failed + photos_waiting) < max(photos_done) OVER (
        PARTITION BY field ORDER BY day
    ) AS stray,
    last_result_at, synthetic, bundle
FROM leafscout.covered_surveys
LEFT JOIN (
    SELECT
        field, day, method,
        bool_or(
            credible OR report.wilson(incidence, effective_leaves, -1.959964) > false_alarm_share
        ) AS found,
        bool_or(incidence > false_alarm_share) AS in_doubt
    FROM leafscout.current_diseases WHERE credible OR disease = 'any_disease'
    GROUP BY field, day, method
) judged USING (field, day, method);

-- Each finding beside the one before it, in the same planting and by the same method and bundle.
CREATE VIEW leafscout.changing_findings AS
SELECT
    *,
    lag(day) OVER series AS previous_day,
    incidence - lag(incidence) OVER series AS incidence_change,
    severity - lag(severity) OVER series AS severity_change_pct,
    coalesce(beyond_false_alarms AND incidence_low > lag(incidence_high) OVER series, false)
        AS clear_rise
FROM (
    SELECT d.*, severity_mean_all_leaves_pct AS severity,
        f.plantings[width_bucket(day, f.plantings)] AS planting
    FROM leafscout.findings d JOIN leafscout.fields f ON f.name = d.field
) measured
WINDOW series AS (PARTITION BY field, disease, method, bundle, planting, incidence IS NULL ORDER BY day);

-- Surveys with no severity form a partition of their own, which keeps them out of the areas.
CREATE VIEW report.disease_progress AS
SELECT
    field, disease, day, method, incidence, incidence_low, incidence_high,
    severity AS severity_mean_all_leaves_pct, previous_day, incidence_change, severity_change_pct,
    clear_rise, planting AS planted_on, first_day, audpc,
    audpc / nullif(100 * days, 0) AS audpc_relative,
    audps,
    audps / nullif(100.0 * days * surveys / nullif(surveys - 1, 0), 0) AS audps_relative,
    severity_is_estimate,
    leaves_assessed, photos_done, photos_failed, photos_waiting, provisional, inconclusive, synthetic,
    bundle
FROM (
    SELECT
        *,
        CASE WHEN severity IS NOT NULL THEN min(day) OVER so_far END AS first_day,
        day - min(day) OVER so_far AS days,
        count(*) OVER so_far AS surveys,
        sum(strip) OVER so_far AS audpc,
        sum(strip) OVER so_far + (first_value(severity) OVER so_far + severity) / 2
            * (day - min(day) OVER so_far) / nullif(count(*) OVER so_far - 1, 0) AS audps
    FROM (
        SELECT
            *,
            (severity + lag(severity, 1, severity) OVER rated) / 2
                * (day - lag(day, 1, day) OVER rated) AS strip
        FROM leafscout.changing_findings WHERE incidence IS NOT NULL
        WINDOW rated AS (
            PARTITION BY field, disease, method, bundle, planting, severity IS NULL ORDER BY day
        )
    ) steps
    WINDOW so_far AS (
        PARTITION BY field, disease, method, bundle, planting, severity IS NULL ORDER BY day
    )
) areas;

CREATE VIEW leafscout.located_sites AS
SELECT
    s.field, s.field_id, s.day, s.method, s.site,
    coalesce(c.latitude, s.latitude) AS latitude, coalesce(c.longitude, s.longitude) AS longitude,
    coalesce(c.name, CASE WHEN s.site LIKE 'camera %' THEN substr(s.site, 8) END) AS camera, c.bay,
    s.photos AS photos_done, s.assessed, s.affected, s.synthetic
FROM leafscout.current_sites s
LEFT JOIN leafscout.cameras c ON c.field_id = s.field_id AND 'camera ' || lower(c.name) = s.site;

-- A site stands out if even the low end of its own interval is above its survey's incidence, and
-- above the networks' false alarms.
CREATE VIEW leafscout.site_findings AS
SELECT
    field, day, method, site, s.latitude, s.longitude, s.camera, s.bay, d.disease,
    here.affected AS leaves_affected_a_photo, s.assessed AS leaves_assessed_a_photo, s.photos_done,
    here.incidence, low.incidence AS incidence_low,
    report.wilson(here.incidence, s.assessed, 1.959964) AS incidence_high,
    d.incidence AS survey_incidence,
    here.affected >= 2 AND low.incidence > greatest(d.incidence, d.false_alarm_share) AS stands_out,
    s.synthetic
FROM leafscout.located_sites s
JOIN leafscout.current_diseases d USING (field, day, method)
CROSS JOIN LATERAL (
    SELECT
        (s.affected -> d.disease)::float8 AS affected,
        leafscout.share((s.affected -> d.disease)::float8, s.assessed) AS incidence
) here
CROSS JOIN LATERAL (SELECT report.wilson(here.incidence, s.assessed, -1.959964) AS incidence) low
WHERE d.leaves_affected > 0 AND s.affected ? d.disease AND s.site NOT LIKE 'photo %';

CREATE VIEW report.sites AS
SELECT
    field, day, method, site, latitude, longitude, camera, bay, photos_done,
    coalesce((affected -> 'any_disease')::float8, 0) AS leaves_affected_a_photo,
    assessed AS leaves_assessed_a_photo,
    leafscout.share(coalesce((affected -> 'any_disease')::float8, 0), assessed) AS incidence,
    synthetic
FROM leafscout.located_sites;

CREATE VIEW report.hotspots AS
SELECT
    latest.field, here.day, here.method, site, latitude, longitude, camera, bay, disease,
    leaves_affected_a_photo, leaves_assessed_a_photo, photos_done, incidence, incidence_low,
    incidence_high, survey_incidence, stands_out, synthetic
FROM (
    SELECT field, method, max(day) AS day FROM leafscout.current_surveys
    WHERE leaves_assessed > 0 GROUP BY field, method
) latest
CROSS JOIN LATERAL (
    SELECT * FROM leafscout.site_findings
    WHERE (field, day, method) = (latest.field, latest.day, latest.method) OFFSET 0
) here
ORDER BY incidence_low DESC, disease = 'any_disease';

CREATE VIEW report.error_rates AS
SELECT
    f.farm, r.bundle_id AS bundle, m.measure, count(*) AS leaves_reviewed,
    avg(m.happened::int)::float8 AS share,
    report.wilson(avg(m.happened::int), count(*), -1.959964) AS share_low,
    report.wilson(avg(m.happened::int), count(*), 1.959964) AS share_high,
    f.synthetic
FROM leafscout.corrections c
JOIN leafscout.leaves l ON l.correction_id = c.id
JOIN leafscout.results r ON r.id = l.result_id
JOIN leafscout.photos p ON p.sha256 = c.sha256
JOIN leafscout.uploads u ON u.id = p.upload_id
JOIN leafscout.fields f ON f.id = u.field_id
CROSS JOIN LATERAL (VALUES
    ('healthy_called_diseased', c.diagnosis = 'healthy', l.diagnosis IS DISTINCT FROM 'healthy'),
    (
        'diseased_called_healthy', c.outcome = 'diseased' OR c.diagnosis <> 'healthy',
        l.diagnosis IS NOT DISTINCT FROM 'healthy'
    ),
    (
        'right_among_diagnosed', l.outcome = 'diagnosed' AND c.outcome IN ('diagnosed', 'not_tomato'),
        l.diagnosis IS NOT DISTINCT FROM c.diagnosis
    )
) m (measure, applies, happened)
WHERE c.sampled AND m.applies AND l.outcome IN ('diagnosed', 'diseased')
GROUP BY f.farm, r.bundle_id, m.measure, f.synthetic;
