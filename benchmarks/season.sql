-- Made-up results for a season: weekly drone surveys, 20 leaves a photo, disease rising in half the
-- fields. Parameters: fields, surveys (a field), photos (a survey) and hashes (of some keys).
SELECT setseed(0);

INSERT INTO leafscout.fields (name, time_zone, synthetic, survey_every_days)
SELECT 'field ' || n, 'UTC', false, 7 FROM generate_series(1, %(fields)s) n;

INSERT INTO leafscout.rings
SELECT id, 0, 0, polygon(box(point(15 + id * 0.01, 41), point(15.005 + id * 0.01, 41.003)))
FROM leafscout.fields WHERE id > 0;

INSERT INTO leafscout.uploads (
    bucket, key, version, name, uploaded_at, field_id, placed_by, method, targeted, bundle_id, sha256
)
SELECT
    'farm', key, '1', key, now() - (%(surveys)s - week) * interval '7 days', f.id, 2, 'drone', false,
    b.id, coalesce(%(hashes)s::jsonb ->> key, encode(sha256(key::bytea), 'hex'))
FROM generate_series(1, %(surveys)s) week, leafscout.fields f, leafscout.bundles b,
    generate_series(1, %(photos)s) n, concat_ws('/', f.id, week, n) key
WHERE f.id > 0 ORDER BY week, f.id, n;

-- The rest is consistent by construction, and checking its keys would take minutes.
SET LOCAL session_replication_role = replica;

INSERT INTO leafscout.jobs (upload_id, bundle_id, priority, state, finished_at)
SELECT id, bundle_id, 1, 'done', uploaded_at FROM leafscout.uploads;

INSERT INTO leafscout.photos (sha256, upload_id, width, height, latitude, longitude, from_drone)
SELECT sha256, id, 3000, 3000, 41 + 0.003 * random(), 15 + field_id * 0.01 + 0.005 * random(), true
FROM leafscout.uploads;

INSERT INTO leafscout.results (id, sha256, bundle_id, quality)
SELECT id, sha256, bundle_id, 'good' FROM leafscout.uploads ORDER BY id;

-- As packed below, their chances are 0.6, 0.2 and 0.1, and each outline is a triangle.
INSERT INTO leafscout.class_lists (names) VALUES ('{early_blight, late_blight, healthy}');

INSERT INTO leafscout.leaves (
    result_id, outcome, diagnosis, confidence, ranked_id, chances, severity_pct, x0, y0, x1, y1,
    area_px, score, outline
)
SELECT
    id, CASE WHEN name IS NULL THEN 'diseased' ELSE 'diagnosed' END, name, 0.6 + 0.35 * random(),
    (SELECT id FROM leafscout.class_lists), '\x5802c8006400',
    CASE WHEN name = 'healthy' THEN 0 ELSE round(60 * random() * random()) END,
    n * 100, n * 100, n * 100 + 400, n * 100 + 400, 90000, 0.7, '\x808089808089'
FROM (
    SELECT id, n, CASE
        WHEN random() < 0.03 THEN NULL
        WHEN random() < mod(field_id, 2) * 0.2 * exp((day - current_date) / 50.0)
            THEN (ARRAY['early_blight', 'late_blight', 'leaf_mold'])[1 + mod(field_id + n / 18, 3)]
        ELSE 'healthy'
    END AS name
    FROM (SELECT * FROM leafscout.uploads ORDER BY id) u, generate_series(1, 20) n
) leaf;
