-- Fields, and the crops that have stood in them.

CREATE VIEW leafscout.planted_fields AS
SELECT f.*, latest.*, ARRAY(
    SELECT planted_on FROM leafscout.plantings WHERE field_id = f.id AND planted_on IS NOT NULL
    ORDER BY planted_on
) AS plantings
FROM leafscout.fields f
LEFT JOIN LATERAL (
    SELECT variety, planted_on, harvest_on, attributes FROM leafscout.plantings
    WHERE field_id = f.id ORDER BY planted_on DESC NULLS LAST LIMIT 1
) latest ON true;

-- A crop stands from its planting to its harvest, or else until the next is planted.
CREATE VIEW leafscout.crops AS
SELECT
    p.*, f.name AS field, f.farm, f.synthetic, attributes ->> 'trial' AS trial,
    attributes ->> 'treatment' AS treatment, attributes ->> 'replicate' AS replicate,
    daterange(planted_on, least(harvest_on + 1, next.day)) AS days, next.day IS NULL AS is_latest
FROM leafscout.plantings p
JOIN leafscout.fields f ON f.id = p.field_id
CROSS JOIN LATERAL (
    SELECT min(later.planted_on) AS day FROM leafscout.plantings later
    WHERE later.field_id = p.field_id AND later.planted_on > coalesce(p.planted_on, '-infinity')
) next;

CREATE OR REPLACE VIEW report.fields AS
SELECT
    f.name AS field, f.farm, c.variety, c.planted_on, c.harvest_on, c.trial, c.treatment,
    c.replicate, coalesce(c.attributes, '{}') AS attributes, f.time_zone, f.survey_every_days,
    f.action_threshold_pct, f.watched, leafscout.area_m2(f.id) AS area_m2,
    s.site_width_m, f.synthetic
FROM leafscout.fields f
LEFT JOIN leafscout.crops c ON c.field_id = f.id AND c.is_latest
JOIN leafscout.sized_fields s ON s.field_id = f.id
WHERE f.id <> 0
ORDER BY lower(f.name);

CREATE OR REPLACE VIEW report.plantings AS
SELECT
    field, farm, variety, planted_on, harvest_on, trial, treatment, replicate, attributes,
    is_latest, synthetic
FROM leafscout.crops
WHERE num_nonnulls(variety, planted_on, harvest_on, trial, treatment, replicate) > 0
ORDER BY lower(field), planted_on NULLS FIRST;
