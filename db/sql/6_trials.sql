-- Varieties and treatments, compared by the area under each plot's disease progress curve.

-- The plots that are compared with each other: those of one trial that were planted in one season.
-- A season ends where 45 days pass with no planting. A farm's plots that name no trial are one
-- trial, and its ordinary fields with a variety are another, which is not `designed`.
CREATE VIEW leafscout.trial_members AS
SELECT
    field, days AS crop_days, is_latest, synthetic, variety, treatment, replicate, designed,
    jsonb_build_array(lower(variety), lower(treatment))::text AS entry,
    min(name) OVER season AS trial, min(planted_on) OVER season AS planted_on,
    count(replicate) OVER season > 0 AS has_blocks
FROM (
    SELECT *, count(*) FILTER (WHERE opens_season) OVER in_order AS season_number
    FROM (
        SELECT
            *,
            planted_on > coalesce(lag(planted_on) OVER in_order + 45, '-infinity') AS opens_season
        FROM leafscout.crops, LATERAL (
            SELECT coalesce(trial, farm, 'unnamed'), num_nonnulls(trial, treatment, replicate) > 0
        ) kind (name, designed)
        WHERE designed OR variety IS NOT NULL
        WINDOW in_order AS (PARTITION BY lower(name), designed ORDER BY planted_on NULLS FIRST)
    ) dated
    WINDOW in_order AS (PARTITION BY lower(name), designed ORDER BY planted_on NULLS FIRST)
) numbered
WINDOW season AS (PARTITION BY lower(name), designed, season_number);

-- The area under a curve of straight lines, between two days that need not be those of surveys.
CREATE FUNCTION leafscout.area_between(days date[], heights float8[], first_day date, last_day date)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE STRICT
RETURN (
    SELECT sum((stop - start) * (height + slope * ((start - day) + (stop - day)) / 2))
    FROM unnest(days, heights, days[2:], heights[2:]) AS strip (day, height, next_day, next_height),
        LATERAL (
            SELECT
                greatest(day, first_day), least(next_day, last_day),
                (next_height - height) / (next_day - day)
        ) clipped (start, stop, slope)
    WHERE next_day IS NOT NULL AND stop > start
);

-- Every plot's area is over the days that all of them were watched. So that one plot that was lost
-- early does not cut the season short for the rest, a plot is left out unless it was watched for
-- over half of the usual days.
CREATE VIEW leafscout.plot_areas AS
SELECT
    *,
    CASE WHEN left_out_reason IS NULL THEN
        leafscout.area_between(survey_days, severities, first_day, last_day)
    END AS audpc
FROM (
    SELECT
        *,
        max(watched_from) FILTER (WHERE left_out_reason IS NULL) OVER series AS first_day,
        min(watched_to) FILTER (WHERE left_out_reason IS NULL) OVER series AS last_day
    FROM (
        SELECT
            t.trial, t.planted_on, t.designed, s.disease, s.method, s.bundle, s.found,
            s.provisional, s.severity_is_estimate, m.field, m.synthetic, m.variety, m.treatment,
            m.replicate, m.entry, curve.*,
            CASE
                WHEN m.variety IS NULL AND m.treatment IS NULL THEN 'no_variety_or_treatment'
                WHEN m.replicate IS NULL AND m.has_blocks THEN 'no_replicate'
                WHEN cardinality(survey_days) < 2 THEN 'too_few_surveys'
                WHEN 2 * (least(watched_to, usual_to) - greatest(watched_from, usual_from))
                    <= usual_to - usual_from THEN 'too_few_days'
            END AS left_out_reason
        FROM (
            SELECT trial, planted_on, designed, array_agg(m) AS members
            FROM leafscout.trial_members m GROUP BY trial, planted_on, designed
            HAVING designed OR count(DISTINCT entry) > 1
        ) t
        CROSS JOIN LATERAL (
            SELECT
                disease, method, bundle, bool_or(found) AS found, bool_or(provisional) AS provisional,
                bool_or(severity_is_estimate) AS severity_is_estimate,
                percentile_disc(0.5) WITHIN GROUP (ORDER BY days[1])
                    FILTER (WHERE cardinality(days) > 1) AS usual_from,
                percentile_disc(0.5) WITHIN GROUP (ORDER BY days[cardinality(days)] DESC)
                    FILTER (WHERE cardinality(days) > 1) AS usual_to,
                jsonb_object_agg(field, coalesce(days::text, '{}')) AS days_by_plot,
                jsonb_object_agg(field, severities::text) AS severities_by_plot
            FROM unnest(members) member CROSS JOIN LATERAL (
                WITH surveys AS MATERIALIZED (
                    SELECT * FROM leafscout.covered_surveys WHERE field = member.field
                ), measured AS MATERIALIZED (
                    SELECT day, method, disease, found, severity FROM leafscout.measured_diseases
                    WHERE field = member.field
                )
                SELECT
                    d.disease, method, c.bundle, bool_or(d.found AND NOT c.inconclusive) AS found,
                    bool_or(c.provisional) AS provisional,
                    bool_or(c.severity_is_estimate) AS severity_is_estimate,
                    max(severity) AS worst,
                    array_agg(day ORDER BY day) FILTER (WHERE is_rated) AS days,
                    array_agg(severity ORDER BY day) FILTER (WHERE is_rated) AS severities
                FROM surveys c JOIN measured d USING (day, method),
                    LATERAL (SELECT severity IS NOT NULL AND NOT c.inconclusive) rating (is_rated)
                WHERE day <@ member.crop_days GROUP BY d.disease, method, c.bundle
            ) plot
            GROUP BY disease, method, bundle HAVING disease = 'any_disease' OR max(worst) > 0
        ) s
        CROSS JOIN unnest(members) m
        CROSS JOIN LATERAL (
            SELECT *, survey_days[1] AS watched_from, survey_days[cardinality(survey_days)] AS watched_to
            FROM (
                SELECT
                    coalesce(days_by_plot ->> m.field, '{}')::date[] AS survey_days,
                    (severities_by_plot ->> m.field)::float8[] AS severities
                OFFSET 0
            ) own
        ) curve
    ) judged
    WINDOW series AS (PARTITION BY trial, planted_on, designed, disease, method, bundle)
) spanned;

CREATE OR REPLACE VIEW report.trial_plots AS
SELECT
    trial, planted_on, disease, method, field, variety, treatment, replicate,
    cardinality(survey_days) AS surveys, first_day, last_day, audpc, left_out_reason, designed,
    synthetic, bundle
FROM leafscout.plot_areas
ORDER BY trial, planted_on, disease, method, bundle, field;

-- An entry is `clearly_worse` by Fisher's protected least significant difference.
CREATE OR REPLACE VIEW report.trials AS
SELECT
    trial, planted_on, disease, method, e.variety, e.treatment, e.plots, e.plots_left_out, first_day,
    last_day, e.mean AS audpc, e.mean - e.margin AS audpc_low, e.mean + e.margin AS audpc_high,
    e.mean / (100 * (last_day - first_day)) AS audpc_relative,
    CASE WHEN e.difference IS NOT NULL THEN rank() OVER (
        PARTITION BY trial, planted_on, designed, disease, method, bundle
        ORDER BY round(e.mean::numeric, 6)
    ) END AS rank,
    e.difference AS above_best, e.difference - e.difference_margin AS above_best_low,
    e.difference + e.difference_margin AS above_best_high, e.p_value,
    CASE WHEN e.plots > 0 AND e.not_compared_reason IS NULL THEN
        coalesce(e.p_value < 0.05 AND e.difference > e.difference_margin + 1e-6, false)
    END AS clearly_worse,
    CASE WHEN e.plots = 0 THEN 'no_plots' ELSE e.not_compared_reason END AS not_compared_reason,
    found, designed, provisional, severity_is_estimate, synthetic, bundle
FROM (
    SELECT
        trial, planted_on, designed, disease, method, bundle, min(first_day) AS first_day,
        min(last_day) AS last_day, bool_or(found) AS found, bool_or(provisional) AS provisional,
        bool_or(severity_is_estimate) AS severity_is_estimate, bool_or(synthetic) AS synthetic,
        array_agg(entry) AS entries, array_agg(variety) AS varieties,
        array_agg(treatment) AS treatments, array_agg(lower(replicate)) AS blocks,
        array_agg(audpc) AS areas
    FROM leafscout.plot_areas WHERE variety IS NOT NULL OR treatment IS NOT NULL
    GROUP BY trial, planted_on, designed, disease, method, bundle
) series
CROSS JOIN LATERAL (
    -- A full join is never a nested loop, which would fit the trial again for each entry.
    SELECT * FROM (
        SELECT
            entry, min(variety) AS variety, min(treatment) AS treatment, count(area) AS plots,
            count(*) - count(area) AS plots_left_out
        FROM unnest(entries, varieties, treatments, areas) AS plot (entry, variety, treatment, area)
        GROUP BY entry
    ) counted
    FULL JOIN (SELECT * FROM leafscout.compare_entries(entries, blocks, areas)) compared USING (entry)
) e
ORDER BY trial, planted_on, disease, method, bundle, rank, variety, treatment;
