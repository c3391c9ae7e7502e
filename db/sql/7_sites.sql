-- Where in a field each disease is.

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
    leafscout.interval_high(here.incidence, s.assessed) AS incidence_high,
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
CROSS JOIN LATERAL (SELECT leafscout.interval_low(here.incidence, s.assessed) AS incidence) low
WHERE d.leaves_affected > 0 AND s.affected ? d.disease;

CREATE OR REPLACE VIEW report.sites AS
SELECT
    field, day, method, site, latitude, longitude, camera, bay, photos_done,
    coalesce((affected -> 'any_disease')::float8, 0) AS leaves_affected_a_photo,
    assessed AS leaves_assessed_a_photo,
    leafscout.share(coalesce((affected -> 'any_disease')::float8, 0), assessed) AS incidence,
    synthetic
FROM leafscout.located_sites;

CREATE OR REPLACE VIEW report.hotspots AS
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
    WHERE (field, day, method) = (latest.field, latest.day, latest.method)
        AND site NOT LIKE 'photo %' OFFSET 0
) here
ORDER BY incidence_low DESC, disease = 'any_disease';
