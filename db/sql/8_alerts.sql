-- What needs attention: alerts, and each field's status.

-- Which surveys still speak for their field. A camera's clock may be wrong, so a survey gives way
-- only to a comparable one that was taken after it, and whose photos also arrived after its own.
-- - `is_followed`: its method has looked again.
-- - `has_lapsed`: any method has looked again 14 days or more later, or its crop has ended.
CREATE VIEW leafscout.standing_surveys AS
SELECT
    s.*,
    coalesce(max(outdates_until) OVER later_by_method >= trouble_arrived_at, false) AS is_followed,
    coalesce(
        max(outdates_until) OVER two_weeks_later >= trouble_arrived_at
        OR f.harvest_on < leafscout.today_in(f.time_zone)
            AND (latest_day <= f.harvest_on OR trouble_arrived_at <= f.harvest_set_at)
        OR day < f.planted_on AND trouble_arrived_at <= f.replanted_at,
        false
    ) AS has_lapsed
FROM leafscout.judged_surveys s
JOIN leafscout.planted_fields f ON f.name = s.field
CROSS JOIN LATERAL (
    SELECT
        -- Photos with an unlikely date may have been taken as late as the day they arrived.
        CASE WHEN has_old_date THEN (trouble_arrived_at AT TIME ZONE f.time_zone)::date ELSE day END
            AS latest_day,
        CASE WHEN is_comparable AND NOT has_old_date THEN second_last_arrived_at END AS outdates_until
) dated
WINDOW
    later_by_method AS (
        PARTITION BY field, method ORDER BY latest_day DESC NULLS LAST
        RANGE BETWEEN UNBOUNDED PRECEDING AND '1 day' PRECEDING
    ),
    two_weeks_later AS (
        PARTITION BY field ORDER BY latest_day DESC NULLS LAST
        RANGE BETWEEN UNBOUNDED PRECEDING AND '14 days' PRECEDING
    );

-- One photo is no survey, so it puts off none that is due, unless it is all that a field's only
-- fixed camera ever sends in a day.
CREATE VIEW leafscout.field_days AS
SELECT
    f.*, f.name AS field, s.last_day, leafscout.today_in(f.time_zone) AS today,
    coalesce(greatest(s.surveyed_on, f.planted_on), s.first_day) + f.survey_every_days AS due_on
FROM leafscout.planted_fields f
CROSS JOIN LATERAL (
    SELECT
        min(day) AS first_day, coalesce(max(day) FILTER (WHERE sites > 0), max(day)) AS last_day,
        coalesce(
            max(day) FILTER (WHERE second_last_arrived_at IS NOT NULL),
            max(day) FILTER (WHERE method = 'fixed_camera')
        ) AS surveyed_on
    FROM leafscout.current_surveys WHERE field = f.name AND photos_done > 0
) s;

-- Each finding that may have an alert, once for each kind. `qualifies` says whether its figures would
-- raise that kind in a field that watches every disease, and has an action threshold of 0.
CREATE VIEW leafscout.possible_alerts AS
SELECT d.*, k.*
FROM leafscout.changing_findings d
CROSS JOIN LATERAL (VALUES
    ('go_and_check', credible),
    ('threshold', is_measured AND beyond_false_alarms),
    ('rise', clear_rise),
    ('mostly_failed', disease = 'any_disease' AND photos_failed > photos_done)
) k (kind, qualifies)
-- Most findings are of a disease that was not seen. They are dropped before any further work.
WHERE credible OR beyond_false_alarms OR photos_failed > photos_done
    OR (field_id, day, disease) IN (SELECT field_id, day, disease FROM leafscout.held_alerts);

-- A retraction bears on its own day's alerts, and on any rise since that day.
CREATE FUNCTION leafscout.is_retracted(kind text, day date, retracted_on date) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN day = retracted_on OR kind = 'rise' AND day > retracted_on;

-- An alert is raised by its survey's figures now, or else by those that `held_alerts` kept when the
-- survey was complete. So no later photo can withdraw one. The field's settings and the farm's false
-- alarms apply to both.
CREATE VIEW leafscout.qualified_alerts AS
SELECT DISTINCT ON (d.field, d.day, d.method, d.kind, d.disease)
    d.field, d.day, d.method, d.kind, d.disease, d.likeliest_causes, figures.*
FROM leafscout.possible_alerts d
JOIN leafscout.fields f ON f.name = d.field
LEFT JOIN leafscout.held_alerts h USING (field_id, day, method, kind, disease)
CROSS JOIN LATERAL (
    SELECT
        false AS held, d.incidence, d.incidence_low, d.incidence_high, d.leaves_affected,
        d.leaves_assessed, d.leaf_id
    WHERE d.qualifies AND (d.kind <> 'threshold' OR 100 * d.incidence > f.action_threshold_pct)
    UNION ALL
    SELECT
        true, h.incidence, h.incidence_low, h.incidence_high, h.leaves_affected, h.leaves_assessed,
        h.leaf_id
    WHERE (d.kind <> 'threshold' OR 100 * h.incidence > f.action_threshold_pct)
        AND CASE d.kind
            WHEN 'go_and_check'
                THEN h.seen_clearly OR leafscout.is_focus(h.focus_limit, d.false_alarm_share)
            ELSE leafscout.beyond_false_alarms(h.incidence, h.effective_leaves, d.false_alarm_share)
        END
        AND NOT EXISTS (
            SELECT FROM leafscout.changes c WHERE c.field_id = d.field_id AND c.retracts
                AND leafscout.is_retracted(d.kind, d.day, c.day)
        )
) figures
WHERE (d.qualifies OR h.kind IS NOT NULL)
    AND (d.kind <> 'go_and_check' OR leafscout.is_watched(d.disease, f.watched))
ORDER BY d.field, d.day, d.method, d.kind, d.disease, held;

CREATE VIEW leafscout.raised_alerts AS
SELECT
    field, day, method, d.kind, d.disease, d.incidence, d.incidence_low, d.incidence_high,
    d.leaves_affected, d.leaves_assessed, s.photos_done, s.photos_failed, s.photos_waiting, d.leaf_id,
    NOT s.has_lapsed
        -- A rare disease that the next survey misses is still there.
        AND (d.kind = 'go_and_check' OR NOT s.is_followed)
        -- The same alert from a later survey replaces it.
        AND s.trouble_arrived_at > coalesce(max(s.trouble_arrived_at) OVER (
            PARTITION BY field, method, d.kind, d.disease ORDER BY day DESC
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ), '-infinity') AS stands,
    leafscout.is_settled(s.provisional, s.last_result_at) AS settled,
    s.has_old_date AS unlikely_date, d.held, d.likeliest_causes
FROM leafscout.qualified_alerts d
JOIN leafscout.standing_surveys s USING (field, day, method)
WHERE d.kind <> 'mostly_failed' OR NOT s.stray
UNION ALL
SELECT
    field, due_on, NULL, 'overdue', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
    true, true, false, false, NULL
FROM leafscout.field_days WHERE due_on < today AND today <= coalesce(harvest_on, today);

-- The least urgent first.
CREATE FUNCTION leafscout.alert_kinds() RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN '{overdue, mostly_failed, threshold, rise, go_and_check}'::text[];

CREATE FUNCTION leafscout.alert_id(field_id bigint, day date, method text, kind text, disease text)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN 'a' || left(encode(sha256(convert_to(
    concat_ws(' ', field_id, day - date '2000-01-01', method, kind, disease), 'UTF8'
)), 'hex'), 11);

CREATE OR REPLACE VIEW report.alerts AS
SELECT
    named.alert_id, a.field, a.day, a.method, a.kind,
    CASE WHEN a.kind <> 'mostly_failed' THEN a.disease END AS disease,
    a.stands AND state.acknowledged_at IS NULL AS open,
    array_position(leafscout.alert_kinds(), a.kind)
        + coalesce(a.incidence_low, 0) AS urgency,
    a.incidence, a.incidence_low, a.incidence_high, a.leaves_affected, a.leaves_assessed,
    a.photos_done, a.photos_failed, a.photos_waiting, a.leaf_id, p.photo_id, p.photo, p.camera,
    p.latitude, p.longitude, a.settled, state.sent_at, state.acknowledged_at, state.note, f.synthetic,
    a.unlikely_date, state.refusal, a.held,
    CASE WHEN a.kind <> 'mostly_failed' THEN a.likeliest_causes END AS likeliest_causes
FROM leafscout.raised_alerts a
JOIN leafscout.fields f ON f.name = a.field
CROSS JOIN LATERAL (
    SELECT leafscout.alert_id(f.id, a.day, a.method, a.kind, a.disease) AS alert_id
) named
LEFT JOIN leafscout.alert_states state USING (alert_id)
LEFT JOIN LATERAL (
    SELECT p.photo_id, p.photo, p.camera, p.latitude, p.longitude
    FROM leafscout.leaves l JOIN leafscout.placed_photos p USING (result_id)
    WHERE l.id = a.leaf_id AND a.kind = 'go_and_check' LIMIT 1
) p ON true
ORDER BY open DESC, urgency DESC, day DESC, alert_id;

-- Disease that any method found stands until that method looks again. Otherwise the last survey
-- speaks, so a field whose photos failed is inconclusive. A few targeted photos that show no disease
-- say nothing of the field, so they speak only if it has no other survey.
CREATE VIEW leafscout.judged_fields AS
SELECT
    f.field, f.farm,
    CASE
        WHEN s.day IS NULL OR f.today - coalesce(
            greatest(f.last_day, CASE WHEN s.status = 'disease_found' THEN s.day END), s.day
        ) > coalesce(f.survey_every_days, 14) THEN 'not_surveyed_lately'
        ELSE s.status
    END AS status,
    f.last_day AS last_survey_day,
    f.today - f.last_day AS days_since_survey,
    s.day, s.method,
    CASE WHEN s.status = 'disease_found' THEN d.worst END AS worst_finding,
    d.incidence, d.incidence_low, d.incidence_high, d.leaves_assessed,
    coalesce(
        CASE s.status WHEN 'disease_found' THEN 0.5 + d.incidence_low / 2 WHEN 'not_detected' THEN 0 END,
        0.4
    ) AS urgency_without_alerts,
    coalesce(s.recently_done, 0) AS photos_done,
    coalesce(s.recently_failed, 0) AS photos_failed,
    coalesce(s.waiting, 0) AS photos_waiting,
    s.newest_result_at AS last_result_at,
    f.synthetic,
    s.inconclusive, s.inconclusive_reason,
    CASE WHEN s.status = 'disease_found' AND d.worst = 'unidentified' THEN d.causes END
        AS likeliest_causes,
    s.leaves, (d.incidences ->> d.worst)::float8 AS worst_incidence
FROM leafscout.field_days f
LEFT JOIN (
    SELECT DISTINCT ON (field)
        field, day, method, status, inconclusive, reason AS inconclusive_reason, leaves,
        max(last_result_at) OVER whole AS newest_result_at,
        (sum(photos_waiting) OVER whole)::bigint AS waiting,
        (sum(photos_done) OVER since)::bigint AS recently_done,
        (sum(photos_failed) OVER since)::bigint AS recently_failed
    FROM leafscout.standing_surveys
    WINDOW whole AS (PARTITION BY field), since AS (PARTITION BY field ORDER BY day DESC)
    ORDER BY
        field, stray, status = 'disease_found' AND NOT (is_followed OR has_lapsed) DESC,
        photos_targeted = photos_done + photos_failed + photos_waiting, day DESC,
        photos_done + photos_failed + photos_waiting DESC, method
) s USING (field)
LEFT JOIN LATERAL (
    SELECT
        (array_agg(disease ORDER BY
            disease = 'any_disease',
            credible AND leafscout.is_watched(disease, f.watched) DESC,
            disease = 'unidentified' OR NOT found,
            incidence DESC, disease
        ) FILTER (WHERE leaves_affected > 0 OR credible))[1] AS worst,
        max(incidence) FILTER (WHERE disease = 'any_disease') AS incidence,
        max(incidence_low) FILTER (WHERE disease = 'any_disease') AS incidence_low,
        max(incidence_high) FILTER (WHERE disease = 'any_disease') AS incidence_high,
        jsonb_object_agg(disease, incidence) AS incidences,
        max(leaves_assessed) AS leaves_assessed,
        max(likeliest_causes) FILTER (WHERE disease = 'unidentified') AS causes
    FROM leafscout.findings WHERE (field, day, method) = (f.field, s.day, s.method)
) d ON true
WHERE f.id <> 0 OR s.day IS NOT NULL;

CREATE OR REPLACE VIEW report.field_status AS
SELECT
    field, farm, status, last_survey_day, days_since_survey, day, method, worst_finding, incidence,
    incidence_low, incidence_high, leaves_assessed, coalesce(a.open_alerts, 0) AS open_alerts,
    coalesce(a.urgency, urgency_without_alerts) AS urgency, photos_done, photos_failed,
    photos_waiting, last_result_at, synthetic, inconclusive, inconclusive_reason, likeliest_causes
FROM leafscout.judged_fields
LEFT JOIN (
    SELECT field, count(*) AS open_alerts, max(urgency) AS urgency FROM report.alerts WHERE open
    GROUP BY field
) a USING (field)
ORDER BY urgency DESC, field;
