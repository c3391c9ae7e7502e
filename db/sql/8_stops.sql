-- Where to walk: the few places in a field that a scout should see, the most urgent first.

-- The stops of one day's surveys or, with no day, of the open alerts and the findings that stand.
-- - Every alert has a stop: its own position if it has one, and otherwise its disease's worst site.
-- - Other bad sites fill the list up to six, unless a more urgent one lies within 25 m.
-- - The cameras of one bay are one stop.
CREATE FUNCTION leafscout.stops_of(the_field text, the_day date)
RETURNS TABLE (
    stop bigint, day date, method text, diseases text[], alert_ids text[], stands_out boolean,
    site text, bay text, camera text, latitude float8, longitude float8, photo_id bigint, photo text,
    taken_at timestamptz, leaves_affected bigint, leaves_assessed bigint, leaf_ids bigint[],
    likeliest_causes text[]
) LANGUAGE sql STABLE SECURITY DEFINER SET jit = off ROWS 3
BEGIN ATOMIC
    WITH concerns AS MATERIALIZED (
        SELECT
            day, method, disease, likeliest_causes, leaf_id, alert_id, urgency,
            photo_id IS NOT NULL AS has_position
        FROM report.alerts
        WHERE field = the_field AND disease IS NOT NULL AND coalesce(day = the_day, open)
        UNION ALL
        SELECT day, method, disease, d.likeliest_causes, d.leaf_id, NULL, NULL, false
        FROM leafscout.standing_surveys s CROSS JOIN LATERAL (
            SELECT disease, likeliest_causes, leaf_id FROM leafscout.findings
            WHERE (field, day, method) = (the_field, s.day, s.method) AND found OFFSET 0
        ) d
        WHERE field = the_field AND status = 'disease_found'
            AND coalesce(day = the_day, NOT (is_followed OR has_lapsed))
    ), surveys AS MATERIALIZED (
        SELECT day, method, array_agg(disease) AS diseases FROM concerns GROUP BY day, method
    ), photos AS MATERIALIZED (
        SELECT p.* FROM surveys s CROSS JOIN LATERAL (
            SELECT
                day, method, site, coalesce('bay ' || lower(bay), site) AS place, bay, camera,
                latitude, longitude, photo_id, photo, result_id,
                CASE WHEN NOT taken_at_is_upload_time THEN taken_at END AS taken_at
            FROM leafscout.counted_photos
            WHERE (field, day, method) = (the_field, s.day, s.method) AND state = 'done' OFFSET 0
        ) p
    ), sick_sites AS MATERIALIZED (
        SELECT f.* FROM surveys s CROSS JOIN LATERAL (
            SELECT
                day, method, disease, site, coalesce('bay ' || lower(bay), site) AS place, camera,
                latitude, longitude, stands_out, incidence_low,
                leaves_affected_a_photo, incidence >= survey_incidence AS is_above_average,
                row_number() OVER (PARTITION BY disease ORDER BY incidence_low DESC, site) AS nth
            FROM leafscout.site_findings
            WHERE (field, day, method) = (the_field, s.day, s.method) AND disease = ANY (s.diseases)
        ) f
        WHERE nth <= 60
    ), reasons AS MATERIALIZED (
        SELECT *, row_number() OVER (ORDER BY
            urgency DESC NULLS LAST, day DESC, disease IN ('any_disease', 'unidentified'), leads DESC,
            incidence_low DESC NULLS LAST, disease, site, method
        ) AS precedence
        FROM (
            -- A disease that only targeted photos show has no worst site, so its surest leaf leads.
            SELECT
                c.day, c.method, c.disease, alert_id, urgency, true AS leads,
                CASE WHEN s.site IS NULL THEN leaf_id END AS leaf_id, p.photo_id,
                coalesce(s.site, p.site) AS site, coalesce(s.place, p.place) AS place,
                coalesce(s.camera, p.camera) AS camera, coalesce(s.latitude, p.latitude) AS latitude,
                coalesce(s.longitude, p.longitude) AS longitude, incidence_low
            FROM concerns c
            LEFT JOIN sick_sites s ON (s.day, s.method, s.disease, nth) = (c.day, c.method, c.disease, 1)
                AND NOT has_position
            LEFT JOIN photos p ON s.site IS NULL
                AND p.result_id = (SELECT result_id FROM leafscout.leaves WHERE id = c.leaf_id)
            WHERE coalesce(s.site, p.site) IS NOT NULL
            UNION ALL
            SELECT
                day, method, disease, NULL, NULL, false, NULL, NULL, site, place, camera, latitude,
                longitude, incidence_low
            FROM sick_sites s
            -- One sick leaf may be a false alarm, but a watched disease is worth the walk.
            WHERE is_above_average AND (leaves_affected_a_photo >= 2 OR (day, method, disease) IN (
                SELECT day, method, disease FROM concerns WHERE has_position
            ))
        ) all_reasons
    ), places AS MATERIALIZED (
        SELECT DISTINCT ON (place) place, camera, latitude, longitude, alert_id, precedence
        FROM reasons ORDER BY place, precedence
    ), chosen AS MATERIALIZED (
        SELECT place, precedence, alert_id, row_number() OVER (ORDER BY precedence) AS stop
        FROM places here
        WHERE alert_id IS NOT NULL OR camera IS NOT NULL OR NOT EXISTS (
            SELECT FROM places there WHERE precedence < here.precedence AND 111320 * (
                point(0, latitude) <-> point(
                    (here.longitude - longitude) * cos(radians(latitude)), here.latitude
                )
            ) < 25
        )
    )
    SELECT
        c.stop, day, method, diseases,
        ARRAY(
            SELECT alert_id FROM reasons WHERE place = c.place AND alert_id IS NOT NULL
            ORDER BY precedence
        ),
        EXISTS (SELECT FROM sick_sites WHERE place = c.place AND stands_out),
        site, bay, camera, latitude, longitude, photo_id, photo, taken_at, affected, assessed,
        ARRAY(
            SELECT id FROM unnest(all_leaf_ids) WITH ORDINALITY AS leaf (id, nth)
            WHERE id IS NOT NULL GROUP BY id ORDER BY min(nth)
        ),
        (
            SELECT max(likeliest_causes) FROM concerns
            WHERE (day, method, disease) = (evidence.day, evidence.method, 'unidentified')
                AND disease = ANY (diseases)
        )
    FROM chosen c CROSS JOIN LATERAL (
        -- Each disease at the stop brings three leaves, from the photo that shows it best.
        SELECT
            p.*, array_agg(r.disease) OVER whole AS diseases,
            array_agg(ARRAY[leaf_ids[1], leaf_ids[2], leaf_ids[3]]) OVER whole AS all_leaf_ids
        FROM (
            SELECT DISTINCT ON (disease) * FROM reasons
            WHERE place = c.place AND (leads AND disease <> 'any_disease' OR precedence = (
                -- A stop goes by any disease only if nothing more particular is known of it.
                SELECT precedence FROM reasons WHERE place = c.place
                ORDER BY disease = 'any_disease', precedence LIMIT 1
            ))
            ORDER BY disease, precedence
        ) r
        CROSS JOIN LATERAL (
            SELECT p.*, l.* FROM photos p CROSS JOIN LATERAL (
                SELECT
                    count(*) FILTER (WHERE has_it) AS affected,
                    count(*) FILTER (WHERE assessed) AS assessed,
                    array_agg(leaf_id ORDER BY
                        leaf_id IS NOT DISTINCT FROM r.leaf_id DESC, disease = 'unidentified',
                        severity_pct DESC NULLS LAST, confidence DESC, leaf_id
                    ) FILTER (WHERE has_it) AS leaf_ids
                FROM leafscout.judged_leaves, LATERAL (
                    SELECT disease IS NOT NULL AND (
                        r.disease IN (disease, 'any_disease') OR leaf_id = r.leaf_id
                        OR disease = 'unidentified' AND NOT reviewed AND ranked_names[1] = r.disease
                    ) AS has_it
                ) likeness
                WHERE result_id = p.result_id
            ) l
            WHERE (p.day, p.method, p.site) = (r.day, r.method, r.site)
                AND coalesce(p.photo_id = r.photo_id, true)
            ORDER BY affected DESC, p.photo_id LIMIT 1
        ) p
        WINDOW whole AS (ORDER BY precedence ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
        ORDER BY precedence LIMIT 1
    ) evidence
    WHERE c.stop <= 6 OR c.alert_id IS NOT NULL
    ORDER BY c.stop;
END;

CREATE OR REPLACE VIEW report.stops AS
SELECT f.name AS field, s.*, f.synthetic
FROM leafscout.fields f CROSS JOIN leafscout.stops_of(f.name, NULL) s;
