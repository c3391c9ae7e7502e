-- Unpacks what `db/jobs/packing.py` stored. Postgres does this only for the columns that are read.

CREATE FUNCTION leafscout.number_at(packed bytea, at int, size int) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN get_byte(packed, at) + (get_byte(packed, at + 1) << 8)
    + CASE WHEN size > 2 THEN get_byte(packed, at + 2) << 16 ELSE 0 END
    + CASE WHEN size > 3 THEN get_byte(packed, at + 3) << 24 ELSE 0 END;

CREATE FUNCTION leafscout.chance_at(packed bytea, at int) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN leafscout.number_at(packed, at, 2) / 1000::float8;

CREATE FUNCTION leafscout.outline_from(packed bytea, x int, y int) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    -- A copy, since a value that Postgres has compressed would be expanded for each byte.
    steps bytea := packed || '';
    points text[] := '{}';
    across int;
    down int;
BEGIN
    FOR at IN 0..length(steps) - 2 BY 2 LOOP
        across := get_byte(steps, at) - 128;
        down := get_byte(steps, at + 1) - 128;
        x := x + across;
        y := y + down;
        IF abs(across) < 127 AND abs(down) < 127 THEN
            points := array_append(points, concat('[', x, ',', y, ']'));
        END IF;
    END LOOP;
    RETURN concat('[', array_to_string(points, ','), ']');
END $$;

-- `ranked_names` and `ranked_chances` hold the same as `ranked`, and are quicker to read.
CREATE VIEW leafscout.unpacked_leaves AS
SELECT
    id, result_id, outcome, diagnosis, confidence, severity_pct, x0, y0, x1, y1, area_px, score,
    leafscout.outline_from(outline, x0, y0) AS outline,
    (SELECT names FROM leafscout.class_lists c WHERE c.id = ranked_id) AS ranked_names,
    ARRAY[
        CASE WHEN length(chances) > 0 THEN leafscout.chance_at(chances, 0) END,
        CASE WHEN length(chances) > 2 THEN leafscout.chance_at(chances, 2) END,
        CASE WHEN length(chances) > 4 THEN leafscout.chance_at(chances, 4) END
    ] AS ranked_chances,
    (
        -- Adding 0.0 writes a whole number with its decimal point.
        SELECT to_jsonb(ARRAY(
            SELECT jsonb_build_array(names[at], leafscout.chance_at(chances, 2 * at - 2)::numeric + 0.0)
            FROM generate_series(1, cardinality(names)) at
        ))
        FROM leafscout.class_lists c WHERE c.id = ranked_id
    ) AS ranked,
    (SELECT names FROM leafscout.class_lists c WHERE c.id = candidates_id) AS candidates,
    correction_id, corrected_outcome, corrected_diagnosis, corrected_severity_pct, note
FROM leafscout.leaves;

CREATE VIEW leafscout.lesions AS
SELECT
    l.id AS leaf_id, number::int, box.*,
    leafscout.number_at(packed, 12, 4) AS area_px, leafscout.chance_at(packed, 16) AS score,
    leafscout.outline_from(substr(packed, 19), box.x0, box.y0) AS outline
FROM leafscout.leaves l
CROSS JOIN unnest(l.lesions) WITH ORDINALITY AS lesion (packed, number)
CROSS JOIN LATERAL (
    SELECT
        leafscout.number_at(packed, 0, 3) AS x0, leafscout.number_at(packed, 3, 3) AS y0,
        leafscout.number_at(packed, 6, 3) AS x1, leafscout.number_at(packed, 9, 3) AS y1
) box
WHERE l.lesions IS NOT NULL;
