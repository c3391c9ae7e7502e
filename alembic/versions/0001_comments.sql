COMMENT ON VIEW report.photos IS 'One row per photo, failed and waiting ones too. Copies count once.';
COMMENT ON VIEW report.leaves IS 'One row per leaf (on tomato, a leaflet), whatever its outcome.';
COMMENT ON VIEW report.lesions IS 'One row per lesion.';
COMMENT ON VIEW report.surveys IS 'One row per survey: one field, one day and one method.';
COMMENT ON VIEW report.survey_diseases IS
    'One row per survey and disease. Each site counts once, by the mean of its photos.';

-- A column's name means the same in every view that has it.
DO $$
DECLARE described record;
BEGIN
FOR described IN
    SELECT table_name, column_name, meaning
    FROM information_schema.columns
    JOIN (VALUES
        ('photo_id', 'Identifies the photo.'),
        ('leaf_id', 'Identifies the leaf.'),
        ('number', 'The lesion''s number on its leaf, from 1.'),
        ('field', 'The field''s name, or unassigned.'),
        ('day', 'The day of capture, in the field''s time zone.'),
        ('method', 'drone, fixed_camera or handheld.'),
        ('site', 'The sampling unit: a camera, a 10 m ground cell, or a photo with no position.'),
        ('photo', 'The path or S3 URL under which the photo first arrived.'),
        ('state', 'queued, running, done or failed.'),
        ('reason', 'Why the photo failed or, if it waits, why it was put back.'),
        ('taken_at', 'When the photo was taken or, if it does not say, uploaded.'),
        ('taken_at_is_upload_time', 'True if no capture time is known.'),
        ('latitude', 'The camera''s position, in degrees north (WGS 84).'),
        ('longitude', 'The camera''s position, in degrees east (WGS 84).'),
        ('width', 'Of the upright photo, in pixels.'),
        ('height', 'Of the upright photo, in pixels.'),
        ('camera', 'The fixed camera''s name.'),
        ('bay', 'Where in the greenhouse the fixed camera is.'),
        ('camera_model', 'The make and model that the photo records.'),
        ('flight_height_m', 'A drone''s height above its take-off point, in metres.'),
        ('gimbal_pitch_deg', 'A drone camera''s tilt in degrees: 0 is level, -90 straight down.'),
        ('excluded', 'True if the user left the photo out. No other view has it then.'),
        ('targeted', 'True if aimed at sick plants, and so left out of incidence and severity.'),
        ('synthetic', 'True for the demo''s rendered photos.'),
        ('sha256', 'The hash of the photo''s bytes, once a worker has fetched them.'),
        ('bundle', 'The id of the networks and thresholds behind the result; several, joined by +.'),
        ('quality', 'good, or the flaw that touches most of the photo''s leaves.'),
        ('advice', 'What to change to take a better photo.'),
        ('leaves', 'Number of leaves found, whatever their outcome.'),
        ('outcome', 'diagnosed, diseased, uncertain, not_tomato or unusable.'),
        ('diagnosis', 'The leaf''s class, healthy included. NULL unless its outcome is diagnosed.'),
        ('confidence', 'Chance, 0 to 1, of the likeliest class or, if diseased, of any disease.'),
        ('ranked', 'The three likeliest classes with their chances, 0 to 1.'),
        ('severity_pct', 'Lesion area in % of the leaf. NULL for viruses, mites, or if unassessed.'),
        ('x0', 'Left edge, in pixels of the upright, full-size photo.'),
        ('y0', 'Top edge, in pixels of the upright, full-size photo.'),
        ('x1', 'Right edge, in pixels of the upright, full-size photo.'),
        ('y1', 'Bottom edge, in pixels of the upright, full-size photo.'),
        ('area_px', 'Area of the mask, in pixels of the full-size photo.'),
        ('score', 'How sure the network is that this is a leaf, or a lesion: 0 to 1.'),
        ('outline', 'A polygon of [x, y] points, in pixels of the upright, full-size photo.'),
        ('photos_done', 'Number of photos with a result.'),
        ('photos_failed', 'Number of photos that failed.'),
        ('photos_waiting', 'Number of photos queued or running.'),
        ('photos_targeted', 'Number of photos aimed at sick plants.'),
        ('sites', 'Number of sites with a done photo; in survey_diseases, with an assessed leaf.'),
        ('leaves_diagnosed', 'Number of leaves with a named class, healthy included.'),
        ('leaves_diseased', 'Number of leaves that are diseased, cause unclear.'),
        ('leaves_uncertain', 'Number of leaves that may be healthy or diseased.'),
        ('leaves_not_tomato', 'Number of finds that are another plant, or no leaf.'),
        ('leaves_unusable', 'Number of leaves that cannot be judged from the photo.'),
        ('provisional', 'True while photos wait.'),
        ('inconclusive', 'Under 30 assessed leaves, more uncertain ones, or most photos failed.'),
        ('disease', 'A class, any_disease, or unidentified (diseased, cause unclear).'),
        ('leaves_affected', 'Number of leaves with the disease, over all sampled photos.'),
        ('leaves_assessed', 'Number of diagnosed or diseased leaves, over all sampled photos.'),
        ('incidence', 'Share of assessed leaves with the disease, 0 to 1. NULL if none assessed.'),
        ('incidence_low', 'Lower end of the 95 % interval, 0 to 1.'),
        ('incidence_high', 'Upper end of the 95 % interval, 0 to 1.'),
        ('incidence_with_unidentified', 'Incidence if all unidentified leaves have it, 0 to 1.'),
        ('design_effect', 'Factor, at least 1, by which clustering by site raises the variance.'),
        ('severity_mean_all_leaves_pct', 'Mean % over assessed leaves; unaffected ones count as 0.'),
        ('severity_mean_affected_leaves_pct', 'Mean % over the leaves with the disease.'),
        ('severity_median_affected_leaves_pct', 'Median % over the leaves with the disease.'),
        ('severity_p90_affected_leaves_pct', '90th percentile, in %, over leaves with the disease.')
    ) AS meanings (column_name, meaning) USING (column_name)
    WHERE table_schema = 'report'
LOOP
    EXECUTE format(
        'COMMENT ON COLUMN report.%I.%I IS %L',
        described.table_name, described.column_name, described.meaning
    );
END LOOP;
END $$;
