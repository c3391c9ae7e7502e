-- Each survey's status and diseases.

CREATE FUNCTION leafscout.is_provisional(photos_waiting int, last_event_at timestamptz)
RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
RETURN photos_waiting > 0 OR coalesce(last_event_at > now() - interval '10 minutes', false);

-- A photo that waits stands on its day of upload, so an earlier day may not know that more will come.
CREATE FUNCTION leafscout.is_settled(provisional boolean, last_result_at timestamptz)
RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
RETURN NOT provisional AND last_result_at < now() - interval '2 minutes';

-- A survey that `is_comparable` can close an earlier one's alerts, and be the start of a rise. One
-- photo alone never can, whatever its date.
CREATE VIEW leafscout.covered_surveys AS
SELECT
    *,
    leafscout.is_provisional(photos_waiting, last_event_at) AS provisional,
    inconclusive_reason IS NOT NULL AS inconclusive,
    -- Failed photos leave a part of the field unseen, but cast no doubt on the leaves that were seen.
    NOT colour_cast AND mostly_unassessed IS NULL AND NOT too_few_leaves AS is_measured,
    inconclusive_reason IS NULL AND second_last_arrived_at IS NOT NULL AS is_comparable
FROM leafscout.current_surveys CROSS JOIN LATERAL (
    -- Each cause can bring about those below it.
    SELECT CASE
        WHEN photos_failed > photos_done THEN 'most_photos_failed'
        WHEN colour_cast THEN 'colour_cast'
        WHEN mostly_unassessed IS NOT NULL THEN 'most_leaves_' || mostly_unassessed
        WHEN photos_done = 0 THEN 'photos_waiting'
        WHEN sites = 0 THEN 'only_targeted_photos'
        WHEN too_few_leaves THEN 'too_few_leaves'
    END AS inconclusive_reason
) cause;

-- Late blight is watched in every field.
CREATE FUNCTION leafscout.is_watched(disease text, watched text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN disease = 'late_blight' OR disease = ANY (watched);

-- Any large survey has a few leaves with a wrong name, so a credible disease is found only if:
-- - it is watched, and so worth a visit however rare; or
-- - a person, a targeted photo or a focus singles it out; or
-- - it alone outnumbers all the false alarms.
-- An incidence is in doubt if it would be too high for false alarms, were its leaves not clustered.
CREATE VIEW leafscout.judged_diseases AS
SELECT
    d.*, incidence_low, leafscout.interval_high(incidence, effective_leaves) AS incidence_high,
    coalesce(
        beyond_false_alarms
        OR credible AND (leafscout.is_watched(disease, f.watched) OR singled_out)
        OR (credible OR above_ceiling) AND incidence_low > false_alarm_share,
        false
    ) AS found,
    above_ceiling AND leafscout.interval_low(incidence, distinct_leaves) > false_alarm_share
        AS in_doubt
FROM leafscout.current_diseases d
JOIN leafscout.fields f ON f.id = d.field_id
CROSS JOIN LATERAL (
    SELECT
        leafscout.interval_low(incidence, effective_leaves) AS incidence_low,
        disease = 'any_disease' AND incidence > leafscout.false_alarm_ceiling(false_alarm_share)
            AS above_ceiling
) measured;

-- Each survey's diseases, beside its coverage.
CREATE VIEW leafscout.findings AS
SELECT
    field, d.synthetic, d.field_id, day, method, disease, leaves_affected, d.sites, incidence,
    design_effect, effective_leaves, incidence_with_unidentified, severity_mean_all_leaves_pct,
    severity_mean_affected_leaves_pct, severity_median_affected_leaves_pct,
    severity_p90_affected_leaves_pct, severity_index, severity_histogram, false_alarm_share,
    beyond_false_alarms, leaf_id, credible, incidence_low, incidence_high,
    seen_clearly, focus_limit, likeliest_causes, leaves_in_sample,
    corrected_incidence, corrected_incidence_low, corrected_incidence_high, s.is_measured,
    s.leaves_assessed, s.photos_done, s.photos_failed, s.photos_waiting, s.provisional,
    s.inconclusive, s.is_comparable, s.last_result_at, s.severity_is_estimate, s.bundle,
    NOT s.colour_cast AND s.mostly_unassessed IS NULL AND (found OR credible AND s.too_few_leaves)
        AS found
FROM leafscout.judged_diseases d
-- Every disease has its survey. From an inner join, Postgres would expect one row and plan for that.
LEFT JOIN leafscout.covered_surveys s USING (field, day, method);

CREATE OR REPLACE VIEW report.survey_diseases AS
SELECT
    field, day, method, disease, leaves_affected, leaves_assessed, sites, incidence, incidence_low,
    incidence_high, incidence_with_unidentified, design_effect, beyond_false_alarms, credible,
    severity_mean_all_leaves_pct, severity_mean_affected_leaves_pct,
    severity_median_affected_leaves_pct, severity_p90_affected_leaves_pct, severity_index,
    severity_histogram, severity_is_estimate,
    photos_done, photos_failed, photos_waiting, provisional, inconclusive,
    synthetic, bundle, found, false_alarm_share, likeliest_causes, leaves_in_sample,
    corrected_incidence, corrected_incidence_low, corrected_incidence_high
FROM leafscout.findings;

CREATE OR REPLACE VIEW report.survey_causes AS
SELECT
    field, day, method, cause, share_of_sick_leaves, cause = ANY (likeliest_causes) AS is_likely,
    synthetic
FROM leafscout.counted_diseases, unnest(causes, cause_shares) AS pooled (cause, share_of_sick_leaves)
WHERE disease = 'any_disease';

CREATE VIEW leafscout.judged_surveys AS
SELECT
    s.*, status,
    leaves_diagnosed + leaves_diseased + leaves_uncertain + leaves_not_tomato + leaves_unusable
        AS leaves,
    -- A file that cannot be read, or has not been yet, stands on the day of its upload.
    photos_done = 0 AND 10 * (photos_failed + photos_waiting) < max(photos_done) OVER (
        PARTITION BY field ORDER BY day
    ) AS stray,
    coalesce(inconclusive_reason, CASE WHEN status = 'inconclusive' THEN 'too_few_sites' END)
        AS reason
FROM leafscout.covered_surveys s
LEFT JOIN (
    SELECT
        field, day, method,
        bool_or(found) AS found, bool_or(credible) AS credible, bool_or(in_doubt) AS in_doubt
    FROM leafscout.judged_diseases WHERE credible OR beyond_false_alarms OR disease = 'any_disease'
    GROUP BY field, day, method
) judged USING (field, day, method)
CROSS JOIN LATERAL (
    SELECT CASE
        WHEN colour_cast OR mostly_unassessed IS NOT NULL THEN 'inconclusive'
        -- A few close-ups give no incidence, but what they clearly show is there.
        WHEN found OR credible AND too_few_leaves THEN 'disease_found'
        WHEN inconclusive OR in_doubt THEN 'inconclusive'
        ELSE 'not_detected'
    END AS status
) verdict;

CREATE OR REPLACE VIEW report.surveys AS
SELECT
    field, day, method, status,
    photos_done, photos_failed, photos_waiting, photos_targeted, sites, leaves,
    leaves_diagnosed, leaves_diseased, leaves_uncertain, leaves_not_tomato, leaves_unusable,
    provisional, inconclusive, stray, last_result_at, synthetic, bundle,
    reason AS inconclusive_reason
FROM leafscout.judged_surveys;
