-- The formulas. Those in `report` are for users too.

-- Rounded, because sums of site means can pass the whole by a rounding error.
CREATE FUNCTION leafscout.share(part float8, whole float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN round(part / nullif(whole, 0) * 1e12) / 1e12;

-- The 97.5th percentile of the normal distribution, which bounds a 95 % interval.
CREATE FUNCTION leafscout.z_975() RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 1.959964;

-- The 97.5th percentile of Student's t: tabulated at first, then by its series in 1 / df.
CREATE FUNCTION leafscout.t_975(df bigint) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN df <= 4 THEN (ARRAY[12.7062, 4.3027, 3.1824, 2.7764])[greatest(df, 1)]
    ELSE leafscout.z_975() + 2.372272 / df + 2.822499 / df ^ 2 + 2.555850 / df ^ 3 + 1.589534 / df ^ 4
END;

CREATE OR REPLACE FUNCTION report.wilson(share float8, leaves float8, z float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN share = 0 AND z < 0 OR share = 1 AND z > 0 THEN share
    ELSE (
        share + z * z / (2 * leaves)
        + z * sqrt(share * (1 - share) / leaves + z * z / (4 * leaves * leaves))
    ) / (1 + z * z / leaves)
END;
COMMENT ON FUNCTION report.wilson IS
    'One end of Wilson''s interval, 0 to 1: z is -1.96 for the lower and 1.96 for the upper at 95 %.';

-- The two ends of a share's 95 % interval.
CREATE FUNCTION leafscout.interval_low(share float8, leaves float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN report.wilson(share, leaves, -leafscout.z_975());

CREATE FUNCTION leafscout.interval_high(share float8, leaves float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN report.wilson(share, leaves, leafscout.z_975());

-- Few sites say little of how sites vary, so a sample shrinks by (z / t)^2. Sites with no disease say
-- the least.
CREATE FUNCTION leafscout.few_sites_factor(sites bigint, hit bigint) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (leafscout.z_975() / leafscout.t_975(least(sites - 1, (sites + hit) / 2))) ^ 2;

-- Incidence, from each site's affected and assessed leaves, and the number of leaves drawn one by
-- one that would give it as precisely.
CREATE FUNCTION leafscout.estimate(affected float8[], assessed float8[])
RETURNS TABLE (incidence float8, design_effect float8, effective_leaves float8)
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT p, CASE WHEN p IS NOT NULL THEN effect END,
        -- The sample never shrinks below one leaf per site.
        greatest(n / effect * leafscout.few_sites_factor(sites, hit), least(nullif(sites, 0), n))
    FROM (
        SELECT
            count(*) AS sites, count(*) FILTER (WHERE y > 0) AS hit, sum(n) AS n,
            leafscout.share(sum(y), sum(n)) AS p,
            sum(y * y) AS yy, sum(y * n) AS yn, sum(n * n) AS nn
        FROM unnest(affected, assessed) AS site (y, n) WHERE n > 0
    ) sums
    -- The variance of a ratio across sites, over that of leaves drawn one by one.
    CROSS JOIN greatest(
        1, sites * (yy - 2 * p * yn + p * p * nn) / nullif((sites - 1) * n * p * (1 - p), 0)
    ) AS clustering (effect);
END;

-- A mean severity is a share too, of all the leaves' area. This is the number of leaves for which
-- Wilson's interval has the mean's own variance: that across sites, and at least that across leaves.
-- It takes each site's sum of severities and its assessed leaves, and the sum of all severities'
-- squares. Severities are from 0 to 1 here. NULL if they do not vary.
CREATE FUNCTION leafscout.severity_leaves(severities float8[], assessed float8[], squares float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    SELECT CASE WHEN variance > 1e-15 THEN
        p * (1 - p) / variance * leafscout.few_sites_factor(sites, hit)
    END
    FROM (
        SELECT
            count(*) AS sites, count(*) FILTER (WHERE y > 0) AS hit, sum(n) AS n, sum(y) / sum(n) AS p,
            sum(y * y) AS yy, sum(y * n) AS yn, sum(n * n) AS nn
        FROM unnest(severities, assessed) AS site (y, n) WHERE n > 0
    ) sums
    CROSS JOIN greatest(
        (squares / n - p * p) / n, sites * (yy - 2 * p * yn + p * p * nn) / nullif((sites - 1) * n * n, 0)
    ) AS variance
);

-- The severity below which a given share of the weight lies. Severities come sorted.
CREATE FUNCTION leafscout.weighted_percentile(severities float8[], weights float8[], share float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE STRICT
RETURN (
    SELECT min(severity) FROM (
        SELECT severity, sum(weight) OVER (ORDER BY place) / sum(weight) OVER () AS reached
        FROM unnest(severities, weights) WITH ORDINALITY AS leaf (severity, weight, place)
    ) running
    WHERE reached >= share - 1e-9
);

CREATE OR REPLACE FUNCTION report.horsfall_barratt(severity_pct float8) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 11 + (severity_pct >= 100)::int
    - width_bucket(-severity_pct, '{-97, -94, -88, -75, -50, -25, -12, -6, -3, 0}'::float8[]);
COMMENT ON FUNCTION report.horsfall_barratt IS 'The class, 1 to 12, of a severity in %.';

CREATE OR REPLACE FUNCTION report.horsfall_barratt_midpoint(class int) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ('{0, 1.5, 4.5, 9, 18.5, 37.5, 62.5, 81.5, 91, 95.5, 98.5, 100}'::float8[])[class];
COMMENT ON FUNCTION report.horsfall_barratt_midpoint IS 'The severity in % that a class stands for.';

CREATE OR REPLACE FUNCTION report.severity_index(mean_score float8, top_score float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 100 * mean_score / top_score;
COMMENT ON FUNCTION report.severity_index IS
    'The disease severity index, 0 to 100, of scores on a scale from 0 to top_score.';
