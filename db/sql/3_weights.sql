-- How much each photo counts in its survey, and whether the survey's light can be trusted.

-- A site's photos show the same leaves again, so they share a weight of 1. Photos aimed at sick
-- plants are no sample, and have none.
CREATE VIEW leafscout.weighted_photos AS
SELECT *, CASE WHEN sampled THEN
    1::float8 / count(*) FILTER (WHERE sampled) OVER (PARTITION BY field_id, day, method, site)
END AS weight
FROM (SELECT *, state = 'done' AND NOT targeted AS sampled FROM leafscout.counted_photos) p;

-- A survey has a cast if most of its sites do or, where it has only targeted photos, most of those.
-- A photo with no leaf cannot show one.
CREATE VIEW leafscout.lit_photos AS
SELECT *, coalesce(
    sum(weight * vote) OVER survey, sum(vote) OVER survey, 0
) > 1e-9 AS survey_has_cast
FROM leafscout.weighted_photos CROSS JOIN LATERAL (
    SELECT CASE WHEN quality = 'colour_cast' THEN 1 WHEN quality <> 'no_leaves' THEN -1 END AS vote
) light
WINDOW survey AS (PARTITION BY field_id, day, method);
