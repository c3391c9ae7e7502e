-- Each farm's error rates, and what they make of its surveys' counts.

-- Fields with no farm are one farm.
CREATE OR REPLACE VIEW report.error_rates AS
SELECT
    farm, bundle, measure, leaves AS leaves_reviewed, share,
    leafscout.interval_low(share, leaves) AS share_low,
    leafscout.interval_high(share, leaves) AS share_high,
    synthetic
FROM (
    SELECT
        f.farm, f.synthetic, bundle, measure, sum(leaves) AS leaves,
        sum(happened)::float8 / sum(leaves) AS share
    FROM leafscout.current_errors e JOIN leafscout.fields f ON f.id = e.field_id
    GROUP BY f.farm, f.synthetic, bundle, measure
) summed;

-- It is materialised so that a query which looks at many surveys computes it once.
CREATE VIEW leafscout.measured_false_alarms AS
WITH measured AS MATERIALIZED (
    SELECT
        f.id AS field_id, bundle,
        leafscout.farms_false_alarms(b.false_alarm_share, share, leaves_reviewed) AS share
    FROM report.error_rates e
    JOIN leafscout.bundles b ON b.id = e.bundle
    JOIN leafscout.fields f
        ON (coalesce(f.farm, ''), f.synthetic) = (coalesce(e.farm, ''), e.synthetic)
    WHERE measure = 'healthy_called_diseased'
)
SELECT * FROM measured;

CREATE VIEW leafscout.current_diseases AS
SELECT
    d.*, false_alarm_share,
    has_three_leaves AND leafscout.beyond_false_alarms(incidence, effective_leaves, false_alarm_share)
        AS beyond_false_alarms,
    seen_clearly OR leafscout.is_focus(focus_limit, false_alarm_share) AS credible,
    picked_by_a_person OR leafscout.is_focus(focus_limit, false_alarm_share) AS singled_out
FROM leafscout.counted_diseases d
LEFT JOIN leafscout.measured_false_alarms m ON (m.field_id, m.bundle) = (d.field_id, d.bundle_id)
CROSS JOIN LATERAL (SELECT coalesce(m.share, d.bundles_false_alarms) AS false_alarm_share) allowed;
