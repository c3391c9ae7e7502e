-- What the random sample of reviewed leaves says of the networks, and of a survey's true incidence.

-- A leaf that a bundle may have learnt from says nothing of how often that bundle is wrong.
CREATE FUNCTION leafscout.is_unseen_by(the_bundle text, reviewed_at timestamptz) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (SELECT NOT has_lessons OR reviewed_at > added_at FROM leafscout.bundles WHERE id = the_bundle);

-- Counts each bundle's errors on a day's leaves that it assessed, and that were drawn at random.
-- A fruit or a weed that they called diseased is a false alarm too.
CREATE FUNCTION leafscout.summarise_errors(the_field bigint, the_day date)
RETURNS SETOF leafscout.error_summaries LANGUAGE sql STABLE SECURITY DEFINER SET jit = off ROWS 1
BEGIN ATOMIC
    SELECT the_field, the_day, bundle, measure, count(*), count(*) FILTER (WHERE happened)
    FROM leafscout.uploads u
    CROSS JOIN LATERAL (
        SELECT * FROM leafscout.corrections WHERE sha256 = u.sha256 AND sampled OFFSET 0
    ) c
    CROSS JOIN LATERAL (
        SELECT outcome, diagnosis, r.bundle_id AS bundle
        FROM leafscout.leaves JOIN leafscout.results r ON r.id = result_id
        WHERE correction_id = c.id AND leafscout.is_assessed(outcome)
            AND leafscout.is_unseen_by(r.bundle_id, c.reviewed_at)
            AND EXISTS (SELECT FROM leafscout.photos WHERE upload_id = u.id)
        OFFSET 0
    ) l
    CROSS JOIN LATERAL (VALUES
        (
            'healthy_called_diseased',
            c.diagnosis = 'healthy' OR c.outcome IN ('not_tomato', 'no_leaf'),
            l.diagnosis IS DISTINCT FROM 'healthy'
        ),
        (
            'diseased_called_healthy', c.outcome = 'diseased' OR c.diagnosis <> 'healthy',
            l.diagnosis IS NOT DISTINCT FROM 'healthy'
        ),
        (
            'right_among_diagnosed',
            l.outcome = 'diagnosed' AND c.outcome IN ('diagnosed', 'not_tomato', 'no_leaf'),
            l.diagnosis IS NOT DISTINCT FROM c.diagnosis
        )
    ) m (measure, applies, happened)
    WHERE field_id = the_field AND day = the_day AND NOT excluded AND applies
    GROUP BY bundle, measure;
END;

-- For each survey of a day that has a random sample, the leaves that the networks assessed, grouped
-- by what they `called` them and by what a person `answered`, if anyone did. `leaves` counts each
-- site once, and `sampled` is a plain count.
CREATE FUNCTION leafscout.count_reviews(the_field bigint, the_day date)
RETURNS TABLE (method text, counts jsonb) LANGUAGE sql STABLE ROWS 1
BEGIN ATOMIC
    SELECT method, jsonb_agg(grouped)
    FROM (
        SELECT
            method, called, answered, sum(weight) AS leaves,
            count(*) FILTER (WHERE l.sampled) AS sampled
        FROM leafscout.weighted_photos p CROSS JOIN LATERAL (
            SELECT
                coalesce(diagnosis, outcome) AS called,
                coalesce(corrected_diagnosis, corrected_outcome) AS answered,
                correction_id IS NOT NULL AND (
                    SELECT sampled AND leafscout.is_unseen_by(p.bundle, reviewed_at)
                    FROM leafscout.corrections WHERE id = correction_id
                ) AS sampled
            FROM leafscout.leaves
            WHERE result_id = p.result_id AND leafscout.is_assessed(outcome) OFFSET 0
        ) l
        WHERE field_id = the_field AND day = the_day AND p.sampled
            AND EXISTS (SELECT FROM leafscout.summarise_errors(the_field, the_day))
        GROUP BY method, called, answered
    ) grouped
    GROUP BY method;
END;

-- Whether a leaf with this class, or else this outcome, counts as having a disease.
CREATE FUNCTION leafscout.has_disease(finding text, disease text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE disease
    WHEN 'any_disease' THEN finding NOT IN ('healthy', 'not_tomato', 'no_leaf')
    WHEN 'unidentified' THEN finding = 'diseased'
    ELSE finding = disease
END;

-- A survey's incidence, were a person to answer all its leaves. This is prediction-powered inference
-- by post-stratification. The leaves fall into three strata, by whether the networks gave them this
-- disease, another or none, and the random sample says what share of each stratum truly has it.
--
-- Leaves that were reviewed for other reasons are no sample, so they only bound those shares. With
-- every leaf reviewed, the result is the survey's plain incidence.
--
-- The interval adds, in squares, each stratum's distance to the ends of its Wilson interval, and
-- that of sampling the field by sites. The networks may be blind to how the disease clusters, so a
-- site is worth at most 10 independent leaves.
CREATE FUNCTION leafscout.correct_incidence(
    disease text, counts jsonb, effective_leaves float8, sites bigint
) RETURNS TABLE (sampled bigint, incidence float8, low float8, high float8)
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    WITH strata AS (
        SELECT
            sum(leaves) AS leaves,
            sum(sampled) AS drawn,
            sum(sampled * has) AS drawn_with,
            sum(sampled * (answered IN ('not_tomato', 'no_leaf'))::int) AS drawn_no_crop,
            sum(leaves * has) / sum(leaves) AS as_it_stands,
            sum(leaves * has * (answered IS NOT NULL)::int) / sum(leaves) AS at_least,
            sum(leaves * greatest(has, (answered IS NULL)::int)) / sum(leaves) AS at_most
        FROM jsonb_to_recordset(counts) AS c (called text, answered text, leaves float8, sampled int),
            LATERAL (SELECT leafscout.has_disease(coalesce(answered, called), disease)::int AS has) h
        WHERE coalesce(answered, '') NOT IN ('uncertain', 'unusable')
        GROUP BY leafscout.has_disease(called, disease), called = 'healthy'
    ), bounded AS (
        SELECT
            leaves, drawn, coalesce(drawn_no_crop::float8 / n, 0) AS no_crop,
            least(at_most, greatest(at_least, coalesce(share, as_it_stands))) AS share,
            least(at_most, greatest(at_least, leafscout.interval_low(share, n))) AS low,
            greatest(at_least, least(at_most, leafscout.interval_high(share, n))) AS high
        FROM strata, nullif(drawn, 0) AS n, LATERAL (SELECT drawn_with::float8 / n AS share) measured
    ), summed AS (
        SELECT
            sum(drawn) AS sampled,
            least(1, coalesce(leafscout.share(sum(leaves * share), sum(leaves * (1 - no_crop))), 0))
                AS incidence,
            sum((leaves * (share - low)) ^ 2) / nullif(sum(leaves * (1 - no_crop)), 0) ^ 2 AS below,
            sum((leaves * (high - share)) ^ 2) / nullif(sum(leaves * (1 - no_crop)), 0) ^ 2 AS above
        FROM bounded
    )
    SELECT
        sampled, incidence,
        greatest(0, incidence - sqrt(below + (incidence - leafscout.interval_low(incidence, n)) ^ 2)),
        least(1, incidence + sqrt(above + (leafscout.interval_high(incidence, n) - incidence) ^ 2))
    FROM summed, least(effective_leaves, 10 * sites) AS n
    WHERE sampled >= 20 AND sites > 0;
END;
