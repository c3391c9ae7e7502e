-- How each disease changes from survey to survey.

-- Each finding beside the one before it, in the same planting and by the same method and bundle. A
-- rise is from one comparable survey to the next.
CREATE VIEW leafscout.changing_findings AS
SELECT
    *,
    lag(day) OVER series AS previous_day,
    incidence - lag(incidence) OVER series AS incidence_change,
    severity - lag(severity) OVER series AS severity_change_pct,
    coalesce(
        is_comparable AND beyond_false_alarms
            AND incidence_low > lag(incidence_high) OVER equally_comparable,
        false
    ) AS clear_rise
FROM (
    SELECT d.*, severity_mean_all_leaves_pct AS severity,
        f.plantings[width_bucket(day, f.plantings)] AS planting
    FROM leafscout.findings d
    -- `OFFSET 0` lists each field's plantings once, and not for each finding.
    JOIN (SELECT name, plantings FROM leafscout.planted_fields OFFSET 0) f ON f.name = d.field
) measured
WINDOW
    series AS (PARTITION BY field, disease, method, bundle, planting, incidence IS NULL ORDER BY day),
    equally_comparable AS (
        PARTITION BY field, disease, method, bundle, planting, is_comparable ORDER BY day
    );

-- Surveys with no severity form a partition of their own, which keeps them out of the areas.
CREATE OR REPLACE VIEW report.disease_progress AS
SELECT
    field, disease, day, method, incidence, incidence_low, incidence_high,
    severity AS severity_mean_all_leaves_pct, previous_day, incidence_change, severity_change_pct,
    clear_rise, planting AS planted_on, first_day, audpc,
    audpc / nullif(100 * days, 0) AS audpc_relative,
    audps,
    audps / nullif(100.0 * days * surveys / nullif(surveys - 1, 0), 0) AS audps_relative,
    severity_is_estimate,
    leaves_assessed, photos_done, photos_failed, photos_waiting, provisional, inconclusive, synthetic,
    bundle
FROM (
    SELECT
        *,
        CASE WHEN severity IS NOT NULL THEN min(day) OVER so_far END AS first_day,
        day - min(day) OVER so_far AS days,
        count(*) OVER so_far AS surveys,
        sum(strip) OVER so_far AS audpc,
        sum(strip) OVER so_far + (first_value(severity) OVER so_far + severity) / 2
            * (day - min(day) OVER so_far) / nullif(count(*) OVER so_far - 1, 0) AS audps
    FROM (
        SELECT
            *,
            (severity + lag(severity, 1, severity) OVER rated) / 2
                * (day - lag(day, 1, day) OVER rated) AS strip
        FROM leafscout.changing_findings WHERE incidence IS NOT NULL
        WINDOW rated AS (
            PARTITION BY field, disease, method, bundle, planting, severity IS NULL ORDER BY day
        )
    ) steps
    WINDOW so_far AS (
        PARTITION BY field, disease, method, bundle, planting, severity IS NULL ORDER BY day
    )
) areas;
