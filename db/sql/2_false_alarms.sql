-- Tells disease from the networks' false alarms.

-- False alarms are measured on other leaves, and this survey's may be two points higher.
CREATE FUNCTION leafscout.false_alarm_ceiling(false_alarms float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN false_alarms + 0.02;

-- The share of false alarms to allow for on a farm, from the healthy leaves in its random samples.
-- - If they disprove the bundle's ceiling, the farm's own share stands alone. It is taken at the
--   top of its 80 % interval, or half of such farms would go on getting false alerts.
-- - Otherwise they are pooled with the bundle's share, which counts as 50 leaves. The share falls
--   only as far as they prove it lower, so that a lucky sample brings no false alerts.
CREATE FUNCTION leafscout.farms_false_alarms(bundles float8, measured float8, leaves float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE STRICT
RETURN CASE
    WHEN leaves >= 20
        AND leafscout.interval_low(measured, leaves) > leafscout.false_alarm_ceiling(bundles)
        THEN report.wilson(measured, leaves, 1.2816)
    ELSE greatest(
        (measured * leaves + bundles * 50) / (leaves + 50),
        least(bundles, leafscout.interval_high(measured, leaves))
    )
END;

-- Whether an incidence is too high to be the networks' false alarms. The test is far stricter than
-- the 95 % interval, since a farm makes it a thousand times a month.
CREATE FUNCTION leafscout.beyond_false_alarms(
    incidence float8, leaves float8, false_alarms float8
) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN report.wilson(incidence, leaves, -4) > false_alarms
    AND incidence > leafscout.false_alarm_ceiling(false_alarms);

-- The highest share of false alarms that would not put so many suspect leaves at any of a survey's
-- sites. By Chernoff's bound on the binomial tail, fewer than one healthy survey in 20 has such a
-- photo, even if its false alarms all resemble one disease. It is found by bisection.
CREATE FUNCTION leafscout.focus_limit(suspects float8, assessed float8, sites float8)
RETURNS float8 LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE STRICT AS $$
DECLARE
    others float8 := assessed - suspects;
    low float8 := 0;
    high float8 := suspects;
    expected float8;
BEGIN
    WHILE high - low > 1e-5 * assessed LOOP
        expected := (low + high) / 2;
        IF suspects * ln(suspects / expected)
            + others * ln(greatest(others, 1) / (assessed - expected)) > ln(20 * sites)
        THEN
            low := expected;
        ELSE
            high := expected;
        END IF;
    END LOOP;
    RETURN low / assessed;
END $$;

CREATE FUNCTION leafscout.is_focus(focus_limit float8, false_alarms float8) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN focus_limit > leafscout.false_alarm_ceiling(false_alarms);
