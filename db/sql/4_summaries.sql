-- A field's day is summed up by the `summarise_` functions, and `db/summaries.py` keeps their rows
-- in tables. The views at the end call the functions for the days that have changed, and read the
-- tables for the others, so they never lag.
--
-- No sum depends on another day, or on a farm's error rates. Views apply those.

-- `OFFSET 0` below makes each photo look up its own leaves, whatever the tables' statistics say.
-- `ROWS 3` tells Postgres that a function is cheap, so that it spends no time on compiling a view.

CREATE FUNCTION leafscout.summarise_sites(the_field bigint, the_day date)
RETURNS SETOF leafscout.site_summaries LANGUAGE sql STABLE SECURITY DEFINER SET jit = off ROWS 3
BEGIN ATOMIC
    WITH photos AS MATERIALIZED (
        SELECT method, site, cell_latitude, cell_longitude, result_id, weight
        FROM leafscout.weighted_photos WHERE field_id = the_field AND day = the_day AND sampled
    )
    SELECT
        the_field, the_day, method, site, min(latitude), min(longitude),
        sum(photos), coalesce(sum(leaves), 0),
        coalesce(jsonb_object_agg(disease, leaves) FILTER (WHERE disease IS NOT NULL), '{}')
            || jsonb_strip_nulls(
                jsonb_build_object('any_disease', sum(leaves) FILTER (WHERE disease IS NOT NULL))
            )
    FROM (
        SELECT
            method, site, avg(cell_latitude) AS latitude, avg(cell_longitude) AS longitude,
            count(*) AS photos, NULL AS disease, NULL AS leaves
        FROM photos GROUP BY method, site
        UNION ALL
        SELECT method, site, NULL, NULL, 0, disease, round(sum(weight * l.leaves)::numeric, 12)
        FROM photos p CROSS JOIN LATERAL (
            SELECT disease, count(*) AS leaves FROM leafscout.judged_leaves
            WHERE result_id = p.result_id AND assessed GROUP BY disease OFFSET 0
        ) l
        GROUP BY method, site, disease
    ) parts
    GROUP BY method, site;
END;

CREATE FUNCTION leafscout.summarise_surveys(the_field bigint, the_day date)
RETURNS SETOF leafscout.survey_summaries LANGUAGE sql STABLE SECURITY DEFINER SET jit = off ROWS 3
BEGIN ATOMIC
    SELECT
        the_field, the_day, method,
        count(*) FILTER (WHERE state = 'done'),
        count(*) FILTER (WHERE state = 'failed'),
        count(*) FILTER (WHERE state IN ('queued', 'running')),
        count(*) FILTER (WHERE targeted),
        count(DISTINCT site) FILTER (WHERE sampled),
        sum(l.diagnosed), sum(l.diseased), sum(l.uncertain), sum(l.not_tomato), sum(l.unusable),
        coalesce(sum(l.assessed) FILTER (WHERE sampled), 0),
        coalesce(sum(weight * l.assessed), 0) + 1e-9 < 30,
        max(announced_at), max(finished_at), bool_or(severity_is_estimate),
        string_agg(DISTINCT bundle, '+' ORDER BY bundle),
        bool_or(survey_has_cast),
        CASE WHEN sum(weight * (l.uncertain + l.not_tomato + l.unusable - l.assessed)) > 1e-9 THEN
            CASE greatest(
                sum(weight * l.uncertain), sum(weight * l.not_tomato), sum(weight * l.unusable)
            )
                WHEN sum(weight * l.unusable) THEN 'unusable'
                WHEN sum(weight * l.uncertain) THEN 'uncertain'
                ELSE 'not_tomato'
            END
        END,
        max(arrived_at) FILTER (WHERE l.sick > 0 OR state = 'failed'),
        (array_agg(arrived_at ORDER BY arrived_at DESC) FILTER (WHERE sampled AND first_of_shot))[2],
        coalesce(bool_or(date_doubt = 'old_date'), false),
        false
    FROM (
        -- Two files of one shot, and frames of one view, are a single look at the crop.
        SELECT *, 1 = row_number() OVER (
            PARTITION BY method, site, sampled, CASE
                WHEN camera IS NOT NULL THEN photo_id::text
                WHEN latitude IS NOT NULL THEN taken_at::text
            END
            ORDER BY arrived_at
        ) AS first_of_shot
        FROM leafscout.lit_photos WHERE field_id = the_field AND day = the_day
    ) p
    CROSS JOIN LATERAL (
        SELECT
            count(*) FILTER (WHERE outcome = 'diagnosed') AS diagnosed,
            count(*) FILTER (WHERE outcome = 'diseased') AS diseased,
            count(*) FILTER (WHERE outcome = 'uncertain') AS uncertain,
            count(*) FILTER (WHERE outcome = 'not_tomato') AS not_tomato,
            count(*) FILTER (WHERE outcome = 'unusable') AS unusable,
            count(*) FILTER (WHERE assessed) AS assessed,
            count(disease) AS sick
        FROM leafscout.judged_leaves WHERE result_id = p.result_id
    ) l
    GROUP BY method;
END;

CREATE FUNCTION leafscout.summarise_diseases(the_field bigint, the_day date)
RETURNS SETOF leafscout.disease_summaries LANGUAGE sql STABLE SECURITY DEFINER SET jit = off ROWS 3
BEGIN ATOMIC
    WITH photos AS MATERIALIZED (
        SELECT
            method, site, photo_id, result_id, weight, bundle, targeted,
            -- Under a cast the networks see diseases that are not there. A scout who goes to look
            -- with a white lamp still counts.
            NOT survey_has_cast OR targeted AND quality <> 'colour_cast' AS trusted
        FROM leafscout.lit_photos WHERE field_id = the_field AND day = the_day
    ), sick AS MATERIALIZED (
        SELECT p.*, l.* FROM photos p CROSS JOIN LATERAL (
            SELECT
                leaf_id, disease, confidence, severity_pct, reviewed, candidates, ranked_names,
                ranked_chances, disease <> 'unidentified' OR reviewed AS is_named
            FROM leafscout.judged_leaves
            WHERE result_id = p.result_id AND disease IS NOT NULL OFFSET 0
        ) l
    ), sites AS MATERIALIZED (
        SELECT * FROM leafscout.summarise_sites(the_field, the_day) WHERE assessed > 0
    ), known AS (
        -- A survey has several bundles only if photos came both before and after an activation.
        SELECT
            method, disease, bool_or(disease <> ALL (without_lesions)) AS rated,
            max(false_alarm_share) AS false_alarm_share,
            (array_agg(b.id ORDER BY false_alarm_share DESC, b.id))[1] AS bundle
        FROM (
            SELECT method, bundle, array_agg(DISTINCT disease) FILTER (WHERE reviewed) AS corrected
            FROM photos LEFT JOIN sick USING (method, bundle, photo_id) GROUP BY method, bundle
        ) used
        JOIN leafscout.bundles b ON b.id = used.bundle
        CROSS JOIN unnest(diseases || corrected || ARRAY['any_disease', 'unidentified']) AS disease
        GROUP BY method, disease
    ), found AS (
        SELECT
            method, d.disease, count(*) AS leaves,
            sum(weight * severity_pct) AS severity,
            sum(weight * (report.horsfall_barratt(severity_pct) - 1)) AS scores,
            sum(weight) FILTER (WHERE severity_pct IS NOT NULL) AS rated,
            array_agg(severity_pct ORDER BY severity_pct) FILTER (WHERE severity_pct IS NOT NULL)
                AS severities,
            array_agg(weight ORDER BY severity_pct) FILTER (WHERE severity_pct IS NOT NULL)
                AS weights
        FROM sick CROSS JOIN LATERAL (VALUES (disease), ('any_disease')) d (disease)
        WHERE weight IS NOT NULL GROUP BY method, d.disease
    ), spread AS (
        SELECT method, disease, jsonb_object_agg(site, total) AS by_site, sum(squares) AS squares
        FROM (
            SELECT
                method, d.disease, site, sum(weight * severity_pct / 100) AS total,
                sum(weight * (severity_pct / 100) ^ 2) AS squares
            FROM sick CROSS JOIN LATERAL (VALUES (disease), ('any_disease')) d (disease)
            WHERE weight * severity_pct > 0 GROUP BY method, d.disease, site
        ) each_site
        GROUP BY method, disease
    ), suspected AS (
        -- Targeted photos count here. So do unnamed leaves, under any class that they probably have.
        SELECT
            method, site, result_id, suspect, count(*) AS suspects,
            count(*) FILTER (WHERE is_named) AS named,
            bool_or(is_named AND (reviewed OR targeted)) AS picked_by_a_person,
            coalesce(max(confidence) FILTER (WHERE is_named), 0) AS confidence,
            (array_agg(leaf_id ORDER BY is_named DESC, confidence DESC, leaf_id))[1]
                AS leaf_id
        FROM sick CROSS JOIN LATERAL (
            SELECT coalesce(
                CASE WHEN NOT is_named AND ranked_chances[1] >= 0.5 THEN ranked_names[1] END, disease
            ) AS suspect
        ) s
        WHERE trusted OR reviewed
        GROUP BY method, site, result_id, suspect
    ), sightings AS (
        SELECT
            method, suspect AS disease,
            (array_agg(
                leaf_id ORDER BY confidence DESC, focus_limit DESC, suspects DESC, leaf_id
            ))[1] AS leaf_id,
            max(confidence) >= 0.9 OR max(named) >= 2
                OR count(DISTINCT site) FILTER (WHERE named > 0) >= 3 AS seen_clearly,
            bool_or(picked_by_a_person) AS picked_by_a_person,
            max(focus_limit) AS focus_limit
        FROM suspected s
        JOIN (SELECT method, count(DISTINCT site) AS sites FROM photos GROUP BY method) looked_at
            USING (method)
        CROSS JOIN LATERAL (
            SELECT CASE WHEN suspects < 3 THEN 0 ELSE (
                -- Where most leaves are set aside, the sick-looking ones are what is left over.
                SELECT CASE WHEN 2 * count(*) FILTER (WHERE assessed) < count(*) THEN 0 ELSE
                    leafscout.focus_limit(suspects, count(*) FILTER (WHERE assessed), looked_at.sites)
                END
                FROM leafscout.judged_leaves WHERE result_id = s.result_id
            ) END AS focus_limit OFFSET 0
        ) photo
        GROUP BY method, suspect
    ), votes AS (
        -- Close-ups name a cause best, so a targeted photo counts as a site of its own.
        SELECT
            method, d.disease, cause, sum(coalesce(weight, 1) * share) AS votes
        FROM sick
        CROSS JOIN leafscout.cause_shares(sick.disease, candidates, ranked_names, ranked_chances)
        CROSS JOIN LATERAL (VALUES (disease), ('any_disease')) d (disease)
        WHERE d.disease IN ('any_disease', 'unidentified') AND (trusted OR reviewed)
        GROUP BY method, d.disease, cause
    ), pooled AS (
        SELECT
            method, disease, array_agg(cause ORDER BY share DESC, cause) AS causes,
            array_agg(share ORDER BY share DESC, cause) AS shares
        FROM (
            SELECT *, leafscout.share(votes, sum(votes) OVER (PARTITION BY method, disease)) AS share
            FROM votes
        ) shared
        GROUP BY method, disease
    ), reviews AS MATERIALIZED (
        SELECT * FROM leafscout.count_reviews(the_field, the_day)
    )
    SELECT
        the_field, the_day, method, disease,
        coalesce(found.leaves, 0), sums.sites, e.incidence, e.design_effect, e.effective_leaves,
        CASE WHEN disease IN ('any_disease', 'unidentified') THEN e.incidence
            ELSE leafscout.share(sums.affected + sums.unidentified, sums.assessed)
        END,
        coalesce(found.severity, 0) / rating.over,
        found.severity / found.rated,
        leafscout.weighted_percentile(found.severities, found.weights, 0.5),
        leafscout.weighted_percentile(found.severities, found.weights, 0.9),
        report.severity_index(coalesce(found.scores, 0) / rating.over, 11),
        CASE WHEN found.rated > 0 THEN ARRAY(
            SELECT count(severity) FROM generate_series(0, 9) tenth
            LEFT JOIN unnest(found.severities) severity ON least(floor(severity / 10), 9) = tenth
            GROUP BY tenth ORDER BY tenth
        ) END,
        known.false_alarm_share,
        -- Wilson's formula makes too much of one or two leaves.
        coalesce(sums.affected >= 3, false),
        sightings.leaf_id, coalesce(sightings.seen_clearly, false),
        coalesce(sightings.picked_by_a_person, false), sums.assessed,
        known.bundle, coalesce(sightings.focus_limit, 0),
        pooled.causes, pooled.shares, leafscout.short_list(pooled.causes, pooled.shares),
        coalesce(corrected.sampled, 0), corrected.incidence, corrected.low, corrected.high,
        -- Where severities do not vary, as with no disease, any leaf unseen may be wholly covered.
        coalesce(
            leafscout.severity_leaves(sums.severity_by_site, sums.assessed_by_site, spread.squares),
            e.effective_leaves
        )
    FROM known
    LEFT JOIN found USING (method, disease)
    LEFT JOIN spread USING (method, disease)
    LEFT JOIN sightings USING (method, disease)
    LEFT JOIN pooled USING (method, disease)
    CROSS JOIN LATERAL (
        SELECT
            count(*) AS sites, sum(assessed) AS assessed, sum(y) AS affected,
            coalesce(sum((affected -> 'unidentified')::float8), 0) AS unidentified,
            array_agg(y) AS affected_by_site, array_agg(assessed) AS assessed_by_site,
            array_agg(coalesce((spread.by_site -> site)::float8, 0)) AS severity_by_site
        FROM sites, LATERAL (SELECT coalesce((affected -> known.disease)::float8, 0) AS y) here
        WHERE sites.method = known.method
    ) sums
    CROSS JOIN leafscout.estimate(sums.affected_by_site, sums.assessed_by_site) e
    CROSS JOIN LATERAL (
        SELECT CASE WHEN known.rated AND (found.leaves IS NULL OR found.rated > 0)
            THEN sums.assessed END AS over
    ) rating
    LEFT JOIN LATERAL (
        SELECT c.*
        FROM (SELECT counts FROM reviews WHERE reviews.method = known.method OFFSET 0) reviewed,
            leafscout.correct_incidence(known.disease, counts, e.effective_leaves, sums.sites) c
    ) corrected ON true;
END;

DO $$
DECLARE kind text; view text;
BEGIN
FOR kind, view IN VALUES
    ('site', 'current_sites'), ('survey', 'current_surveys'), ('disease', 'counted_diseases'),
    ('error', 'current_errors')
LOOP
    EXECUTE format($view$
        CREATE VIEW leafscout.%2$s AS
        SELECT f.name AS field, f.synthetic, s.*
        FROM leafscout.fields f JOIN leafscout.%1$s_summaries s ON s.field_id = f.id
        WHERE NOT EXISTS (
            SELECT FROM leafscout.changes c WHERE (c.field_id, c.day) = (s.field_id, s.day)
        )
        UNION ALL
        SELECT f.name, f.synthetic, s.*
        FROM leafscout.fields f
        CROSS JOIN LATERAL (SELECT DISTINCT day FROM leafscout.changes WHERE field_id = f.id) c
        CROSS JOIN leafscout.summarise_%1$ss(f.id, c.day) s
    $view$, kind, view);
END LOOP;
END $$;
