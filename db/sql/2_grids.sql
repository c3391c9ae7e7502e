-- The squares of ground that are sites. Large fields share one grid of 10 m, and each small plot has
-- a finer one of its own, which lies along its longest edge.

-- A position in metres east and north of another nearby. A degree of latitude is 111,320 m.
CREATE FUNCTION leafscout.metres_from(origin point, place point) RETURNS point
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN point(
    (place[0] - origin[0]) * 111320 * cos(radians(origin[1])), (place[1] - origin[1]) * 111320
);

CREATE FUNCTION leafscout.position_at(origin point, metres point) RETURNS point
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN origin + point(metres[0] / 111320 / cos(radians(origin[1])), metres[1] / 111320);

CREATE FUNCTION leafscout.area_m2(the_field bigint) RETURNS float8
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER
RETURN (
    SELECT sum(
        CASE hole WHEN 0 THEN 1 ELSE -1 END
            * abs(area(path(edge) - point(edge))) * 111320 ^ 2 * cos(radians((point(edge))[1]))
    )
    FROM leafscout.rings WHERE field_id = the_field
);

-- The grid of a field under 1,000 m2: the rectangle around it, cut into about 30 sites. No site is
-- meant to be narrower than 1.5 m, which is a frame's width from a metre away.
-- Postgres multiplies points as complex numbers, so `* heading` turns one and `/ heading` turns it back.
CREATE FUNCTION leafscout.fitting_grid(the_field bigint) RETURNS SETOF leafscout.site_grids
LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH plot AS (
        SELECT area_m2, (
            SELECT point(edge) FROM leafscout.rings WHERE field_id = the_field ORDER BY part, hole
            LIMIT 1
        ) AS origin
        FROM leafscout.area_m2(the_field) AS area_m2 WHERE area_m2 > 0 AND area_m2 < 1000
    ), corners AS (
        SELECT part, number, leafscout.metres_from(origin, found[1]::point) AS corner
        FROM plot, leafscout.rings,
            regexp_matches(edge::text, '\([^()]+\)', 'g') WITH ORDINALITY AS listed (found, number)
        WHERE field_id = the_field AND hole = 0
    ), longest AS (
        SELECT side / point(side <-> point(0, 0), 0) AS heading
        FROM (
            SELECT corner - lag(corner) OVER (PARTITION BY part ORDER BY number) AS side FROM corners
        ) sides
        ORDER BY side <-> point(0, 0) DESC NULLS LAST LIMIT 1
    ), around AS (
        SELECT
            point(min(turned[0]), min(turned[1])) AS start,
            max(turned[0]) - min(turned[0]) AS along_m, max(turned[1]) - min(turned[1]) AS across_m
        FROM (SELECT corner / heading AS turned FROM corners, longest) each_corner
    )
    SELECT
        the_field, first_corner[0], first_corner[1], atan2(heading[1], heading[0]), along_m, across_m,
        greatest(1.5, sqrt(area_m2 / 30))
    FROM plot, longest, around, leafscout.position_at(origin, start * heading) AS first_corner;
END;

-- Call this after a field's boundary has changed. If its grid changes too, so do its surveys.
CREATE FUNCTION leafscout.fit_sites(the_field bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT g FROM leafscout.site_grids g WHERE field_id = the_field)
        IS DISTINCT FROM (SELECT g FROM leafscout.fitting_grid(the_field) g)
    THEN
        DELETE FROM leafscout.site_grids WHERE field_id = the_field;
        INSERT INTO leafscout.site_grids SELECT * FROM leafscout.fitting_grid(the_field);
        INSERT INTO leafscout.changes (field_id, day)
        SELECT DISTINCT field_id, day FROM leafscout.uploads WHERE field_id = the_field;
    END IF;
END $$;

SELECT leafscout.fit_sites(id) FROM leafscout.fields;

CREATE VIEW leafscout.sized_fields AS
SELECT f.id AS field_id, f.name AS field, coalesce(g.site_width_m, 10) AS site_width_m
FROM leafscout.fields f LEFT JOIN leafscout.site_grids g ON g.field_id = f.id;

-- The site that holds a position in a small plot. A drone's frame is about as wide as the drone is
-- high, so sites double in width until one holds a frame. GPS strays by metres, so a position up to
-- 10 m outside the plot counts at the nearest site. One further out has no site in the plot.
CREATE FUNCTION leafscout.site_in_plot(grid leafscout.site_grids, place point, flight_height_m float8)
RETURNS TABLE (name text, latitude float8, longitude float8) LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT format('cell %s/%s %s/%s', along + 1, alongs, across + 1, acrosses), centre[1], centre[0]
    FROM (
        SELECT
            point(grid.longitude, grid.latitude),
            point(cos(grid.heading_rad), sin(grid.heading_rad)),
            least(10, grid.site_width_m * 2 ^ ceil(
                ln(greatest(flight_height_m / grid.site_width_m, 1)) / ln(2::float8)
            ))
        WHERE grid.field_id IS NOT NULL OFFSET 0
    ) given (origin, heading, width_m),
    LATERAL (
        SELECT
            leafscout.metres_from(origin, place) / heading,
            -- A plot that was drawn a little short keeps its last site.
            greatest(1, floor(grid.along_m / width_m + 0.1)),
            greatest(1, floor(grid.across_m / width_m + 0.1))
        OFFSET 0
    ) cut (metres, alongs, acrosses),
    LATERAL (
        SELECT
            least(greatest(floor(metres[0] / grid.along_m * alongs), 0), alongs - 1),
            least(greatest(floor(metres[1] / grid.across_m * acrosses), 0), acrosses - 1)
    ) nearest (along, across),
    LATERAL (
        SELECT leafscout.position_at(origin, heading * point(
            (along + 0.5) / alongs * grid.along_m, (across + 0.5) / acrosses * grid.across_m
        ))
    ) middle (centre)
    WHERE metres <-> box(point(0, 0), point(grid.along_m, grid.across_m)) <= 10;
END;
