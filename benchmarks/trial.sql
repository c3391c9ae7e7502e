-- Makes the fields of season.sql small plots of one trial in four blocks, sprayed every other day.
UPDATE leafscout.rings SET edge = polygon(box(point(edge), point(edge) + point(0.00007, 0.00005)));
UPDATE leafscout.photos p SET
    longitude = (point(edge))[0] + 0.00007 * (random() - 0.5),
    latitude = (point(edge))[1] + 0.00005 * (random() - 0.5)
FROM leafscout.uploads u JOIN leafscout.rings USING (field_id) WHERE u.id = p.upload_id;
SELECT leafscout.fit_sites(id) FROM leafscout.fields;

INSERT INTO leafscout.plantings (field_id, variety, attributes)
SELECT id, 'variety ' || mod(id - 1, %(fields)s / 4), jsonb_build_object(
    'trial', 'large', 'replicate', (1 + (id - 1) / (%(fields)s / 4))::text
)
FROM leafscout.fields WHERE id > 0;

INSERT INTO leafscout.treatments (field_id, day, product)
SELECT id, current_date - ago, 'product ' || mod(ago, 3)
FROM leafscout.fields, generate_series(1, 7 * %(surveys)s, 2) ago WHERE id > 0;
