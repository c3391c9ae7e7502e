-- Each treatment between the surveys before and after it. The change is what was seen, and not what
-- the treatment did: weather, growth and other sprays act in the same days.

-- The interval of `later - earlier`, from the intervals of the two (Newcombe's method).
CREATE FUNCTION leafscout.change_between(
    earlier float8, earlier_low float8, earlier_high float8,
    later float8, later_low float8, later_high float8
) RETURNS TABLE (change float8, low float8, high float8) LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT
        later - earlier,
        later - earlier - sqrt((later - later_low) ^ 2 + (earlier_high - earlier) ^ 2),
        later - earlier + sqrt((later_high - later) ^ 2 + (earlier - earlier_low) ^ 2);
END;

-- The two surveys to compare for each of a field's treatments. They are conclusive, within 30 days
-- of it, of its crop, and by one method and bundle.
-- - Before: the last up to its day. No spray changes the leaves within hours.
-- - After: the first from the fifth day on, by when new infections show. Failing that, the last.
CREATE FUNCTION leafscout.surveys_around_treatments(the_field bigint, its_name text)
RETURNS TABLE (
    treatment_id bigint, method text, bundle text, day_before date, day_after date,
    provisional boolean, not_compared_reason text
) LANGUAGE sql STABLE SECURITY DEFINER ROWS 20
BEGIN ATOMIC
    WITH surveys AS MATERIALIZED (
        SELECT day, method, bundle, provisional, leaves_assessed FROM leafscout.covered_surveys
        WHERE field = its_name AND NOT inconclusive
    ), crop_starts AS MATERIALIZED (
        SELECT unnest(ARRAY[planted_on, harvest_on + 1]) AS day FROM leafscout.plantings
        WHERE field_id = the_field
    )
    SELECT
        t.id, best.method, best.bundle, best.day_before, best.day_after, best.provisional,
        CASE
            WHEN best.day_before IS NULL THEN 'no_survey_before'
            WHEN NOT best.has_any_after THEN 'no_survey_after'
            WHEN best.day_after IS NULL THEN 'different_method_or_bundle'
        END
    FROM leafscout.treatments t
    CROSS JOIN LATERAL (
        SELECT
            greatest(t.day - 30, max(day) FILTER (WHERE day <= t.day)) AS first_day,
            least(t.day + 30, min(day) FILTER (WHERE day > t.day) - 1) AS last_day
        FROM crop_starts
    ) near
    LEFT JOIN LATERAL (
        SELECT
            *, bool_or(day_after IS NOT NULL) OVER () AS has_any_after,
            ARRAY[day_before, day_after] && provisional_days AS provisional
        FROM (
            SELECT
                method, bundle, max(leaves_assessed) AS leaves,
                max(day) FILTER (WHERE day <= t.day) AS day_before,
                coalesce(
                    min(day) FILTER (WHERE day >= t.day + 5), max(day) FILTER (WHERE day > t.day)
                ) AS day_after,
                array_agg(CASE WHEN provisional THEN day END) AS provisional_days
            FROM surveys WHERE day BETWEEN near.first_day AND near.last_day GROUP BY method, bundle
        ) alike
        ORDER BY
            day_before IS NULL, day_after IS NULL, day_after < t.day + 5, day_after - day_before,
            day_before DESC, leaves DESC, method, bundle
        LIMIT 1
    ) best ON best.day_before IS NOT NULL
    WHERE t.field_id = the_field;
END;

CREATE VIEW leafscout.measured_diseases AS
SELECT
    field, day, method, disease, found, incidence, incidence_low, incidence_high,
    severity_mean_all_leaves_pct AS severity,
    100 * leafscout.interval_low(covered, severity_effective_leaves) AS severity_low,
    100 * leafscout.interval_high(covered, severity_effective_leaves) AS severity_high
FROM leafscout.judged_diseases,
    LATERAL (SELECT leafscout.share(severity_mean_all_leaves_pct, 100) AS covered) of_all_leaves;

-- A treatment has a row for `any_disease` even if it has no survey.
CREATE OR REPLACE VIEW report.treatment_diseases AS
SELECT
    t.id AS treatment_id, f.name AS field, t.day, t.product, t.dose, t.note,
    coalesce(s.disease, 'any_disease') AS disease,
    s.method, s.day_before, s.day_after,
    s.not_compared_reason,
    s.incidence_before, s.incidence_before_low, s.incidence_before_high,
    s.incidence_after, s.incidence_after_low, s.incidence_after_high,
    incidence.change AS incidence_change, incidence.low AS incidence_change_low,
    incidence.high AS incidence_change_high,
    CASE
        WHEN incidence.high < 0 THEN 'lower'
        WHEN incidence.low > 0 THEN 'higher'
        WHEN incidence.change IS NOT NULL THEN 'no_clear_change'
    END AS trend,
    s.severity_before_pct, s.severity_before_low_pct, s.severity_before_high_pct,
    s.severity_after_pct, s.severity_after_low_pct, s.severity_after_high_pct,
    severity.change AS severity_change_pct, severity.low AS severity_change_low_pct,
    severity.high AS severity_change_high_pct,
    CASE WHEN s.day_after IS NOT NULL THEN (
        SELECT count(*) - 1 FROM leafscout.treatments other
        WHERE other.field_id = f.id AND other.day >= s.day_before AND other.day < s.day_after
    ) END AS other_treatments,
    coalesce(s.found, false) AS found, coalesce(s.provisional, false) AS provisional,
    b.estimates_severity AS severity_is_estimate, f.synthetic,
    s.bundle
FROM leafscout.fields f
CROSS JOIN LATERAL (
    -- A field's figures are read once, since a day that is still changing is summed up at each read.
    -- They are chosen by the field's name, because its id would have every field's days summed up.
    WITH pairs AS MATERIALIZED (
        SELECT * FROM leafscout.surveys_around_treatments(f.id, f.name)
    ), measured AS MATERIALIZED (
        SELECT * FROM leafscout.measured_diseases WHERE field = f.name
    )
    -- A full join is never a nested loop.
    SELECT * FROM pairs FULL JOIN (
        SELECT
            treatment_id, disease, bool_or(found) AS found,
            max(incidence) FILTER (WHERE is_before) AS incidence_before,
            max(incidence_low) FILTER (WHERE is_before) AS incidence_before_low,
            max(incidence_high) FILTER (WHERE is_before) AS incidence_before_high,
            max(incidence) FILTER (WHERE NOT is_before) AS incidence_after,
            max(incidence_low) FILTER (WHERE NOT is_before) AS incidence_after_low,
            max(incidence_high) FILTER (WHERE NOT is_before) AS incidence_after_high,
            max(severity) FILTER (WHERE is_before) AS severity_before_pct,
            max(severity_low) FILTER (WHERE is_before) AS severity_before_low_pct,
            max(severity_high) FILTER (WHERE is_before) AS severity_before_high_pct,
            max(severity) FILTER (WHERE NOT is_before) AS severity_after_pct,
            max(severity_low) FILTER (WHERE NOT is_before) AS severity_after_low_pct,
            max(severity_high) FILTER (WHERE NOT is_before) AS severity_after_high_pct
        FROM pairs
        CROSS JOIN LATERAL (VALUES (true, day_before), (false, day_after)) side (is_before, day)
        JOIN measured USING (day, method)
        GROUP BY treatment_id, disease HAVING disease = 'any_disease' OR max(incidence) > 0
    ) both_sides USING (treatment_id)
) s
JOIN leafscout.treatments t ON t.id = s.treatment_id
CROSS JOIN LATERAL (
    SELECT bool_or(estimates_severity) AS estimates_severity FROM leafscout.bundles
    WHERE id = ANY (string_to_array(s.bundle, '+'))
) b
CROSS JOIN leafscout.change_between(
    incidence_before, incidence_before_low, incidence_before_high,
    incidence_after, incidence_after_low, incidence_after_high
) incidence
CROSS JOIN leafscout.change_between(
    severity_before_pct, severity_before_low_pct, severity_before_high_pct,
    severity_after_pct, severity_after_low_pct, severity_after_high_pct
) severity;

CREATE OR REPLACE VIEW report.treatments AS
SELECT * FROM report.treatment_diseases WHERE disease = 'any_disease'
ORDER BY lower(field), day, lower(product);
