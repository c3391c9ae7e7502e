-- What each view and column of `report` holds, as psql's `\d+` shows it.

COMMENT ON VIEW report.photos IS 'One row per photo, failed and waiting ones too. Copies count once.';
COMMENT ON VIEW report.leaves IS 'One row per leaf (on tomato, a leaflet), whatever its outcome.';
COMMENT ON VIEW report.edits IS 'One row per change that a person made on the pages.';
COMMENT ON VIEW report.lesions IS 'One row per lesion.';
COMMENT ON VIEW report.surveys IS 'One row per survey: one field, one day and one method.';
COMMENT ON VIEW report.survey_diseases IS
    'One row per survey and disease. Each site counts once, by the mean of its photos.';
COMMENT ON VIEW report.survey_causes IS
    'One row per survey and cause that its sick leaves may have, named or not.';
COMMENT ON VIEW report.field_status IS 'One row per field, the most urgent first.';
COMMENT ON VIEW report.disease_progress IS
    'One row per field, disease and survey, within one planting, method and bundle.';
COMMENT ON VIEW report.sites IS 'One row per survey and site. Its figures are for any disease.';
COMMENT ON VIEW report.hotspots IS
    'One row per cell or camera and disease seen there, in the last survey by each method; worst first.';
COMMENT ON VIEW report.stops IS 'One row per place to walk to now, with the leaves to look for there.';
COMMENT ON VIEW report.alerts IS 'One row per alert, the open and most urgent first.';
COMMENT ON VIEW report.error_rates IS
    'One row per farm, bundle and measure, from the reviewed leaves that were drawn at random.';
COMMENT ON VIEW report.fields IS 'One row per field, with its settings and its latest planting.';
COMMENT ON VIEW report.plantings IS 'One row per field and planting, the earliest first.';
COMMENT ON VIEW report.treatments IS
    'One row per treatment, with any disease before and after it. It shows no cause.';
COMMENT ON VIEW report.treatment_diseases IS
    'One row per treatment and disease seen before or after it. It shows no cause.';
COMMENT ON VIEW report.trial_plots IS 'One row per trial, disease, method, bundle and plot.';
COMMENT ON VIEW report.trials IS
    'One row per trial, disease, method, bundle and variety or treatment; the least diseased first.';

-- A column's name means the same in every view that has it.
DO $$
DECLARE described record;
BEGIN
FOR described IN
    SELECT table_name, column_name, coalesce(
        meaning,
        CASE substring(column_name, '_(low|high)(?:_pct)?$') WHEN 'low' THEN 'Lower' WHEN 'high' THEN 'Upper' END
            || ' end of the 95 % interval of ' || regexp_replace(column_name, '_(low|high)', '') || '.'
    ) AS meaning
    FROM information_schema.columns
    LEFT JOIN (VALUES
        ('photo_id', 'Identifies the photo.'),
        ('leaf_id', 'Identifies the leaf.'),
        ('edit_id', 'Identifies the change. A later one has a higher number.'),
        ('edited_at', 'When the change was made.'),
        ('person', 'The name under which they were signed in.'),
        ('action', 'What they did, such as reviewed_leaf or acknowledged_alert.'),
        ('subject', 'The id of the leaf, alert or photo, or the day of the treatment.'),
        ('detail', 'Their answer or note, the file''s name, or the product.'),
        ('number', 'The lesion''s number on its leaf, from 1.'),
        ('field', 'The field''s name, or unassigned.'),
        ('day', 'The day of capture, in the field''s time zone.'),
        ('method', 'drone, fixed_camera or handheld.'),
        ('site', 'The sampling unit: a camera, a cell of ground, or a view with no position.'),
        ('photo', 'The path or S3 URL under which the photo first arrived.'),
        ('video', 'The path or S3 URL of the video, if the photo is one of its frames.'),
        ('video_second', 'How far into its video the frame is, in seconds.'),
        ('state', 'queued, running, done or failed.'),
        ('reason', 'Why the photo failed or, if it waits, why it was put back.'),
        ('taken_at', 'When the photo was taken or, if it does not say, uploaded.'),
        ('taken_at_is_upload_time', 'True if no believable capture time is known.'),
        ('date_doubt', 'no_date, future_date or old_date. NULL if the date is not in doubt.'),
        ('latitude', 'Of the camera, or of a cell''s centre, in degrees north (WGS 84).'),
        ('longitude', 'Of the camera, or of a cell''s centre, in degrees east (WGS 84).'),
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
        ('confidence', 'Chance, 0 to 1, of the likeliest class or, if diseased, of any; 1 if reviewed.'),
        ('ranked', 'The three likeliest classes with their chances, 0 to 1.'),
        ('candidates', 'What a sick leaf may have, the likeliest first. other_cause fits no class.'),
        ('severity_pct', 'Lesion area in % of the leaf. NULL for viruses, mites, or if unassessed.'),
        ('severity_is_estimate', 'True if the bundle boxes lesions, and so cannot measure their area.'),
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
        ('provisional', 'True while photos wait, and for 10 minutes after an upload event.'),
        ('inconclusive', 'True if the survey''s incidence and severity cannot stand for the field.'),
        (
            'inconclusive_reason',
            'most_photos_failed, colour_cast, most_leaves_uncertain, most_leaves_not_tomato,'
            ' most_leaves_unusable, photos_waiting, only_targeted_photos, too_few_leaves or'
            ' too_few_sites. NULL if the survey is conclusive.'
        ),
        ('stray', 'True if it is only a few unread files, which stand on their day of upload.'),
        ('status', 'disease_found, not_detected, inconclusive or, of a field, not_surveyed_lately.'),
        ('last_result_at', 'When the last of the photos was done or failed.'),
        ('horsfall_barratt', 'The severity''s Horsfall-Barratt class, 1 to 12.'),
        ('reviewed', 'True if a person confirmed or corrected the leaf.'),
        ('model_finding', 'The class or else the outcome that the networks gave, before review.'),
        ('note', 'What the person who reviewed, acknowledged or recorded it wrote.'),
        ('beyond_false_alarms', 'True if the networks'' false alarms cannot explain the incidence.'),
        ('credible', 'True if seen confidently or in a cluster, however rare; targeted photos count.'),
        ('severity_index', 'Disease severity index, 0 to 100, from Horsfall-Barratt classes less 1.'),
        ('severity_histogram', 'Numbers of affected leaves from 0 %, from 10 %, and so on to 100 %.'),
        ('previous_day', 'The day of the survey that the changes are from.'),
        ('incidence_change', 'Change in incidence, -1 to 1.'),
        ('severity_change_pct', 'Change in mean severity over all leaves, in points.'),
        ('clear_rise', 'True if clearly above the last conclusive survey, and above false alarms.'),
        ('found', 'True if this row gives its survey the status disease_found.'),
        ('planted_on', 'The day of the planting that the row belongs to, if known.'),
        ('first_day', 'AUDPC and AUDPS run from this day to the survey''s.'),
        ('audpc', 'Area under the disease progress curve, in percent-days.'),
        ('audpc_relative', 'AUDPC over its greatest possible value, 0 to 1.'),
        ('audps', 'Area under the disease progress stairs, in percent-days. It needs two surveys.'),
        ('audps_relative', 'AUDPS over its greatest possible value, 0 to 1.'),
        ('leaves_affected_a_photo', 'Mean number of affected leaves in the site''s photos.'),
        ('leaves_assessed_a_photo', 'Mean number of assessed leaves in the site''s photos.'),
        ('survey_incidence', 'The disease''s incidence in the whole survey, 0 to 1.'),
        ('stands_out', 'True if the site is clearly worse than its survey, and than false alarms.'),
        ('stop', 'The stop''s number in its field, from 1 for the most urgent.'),
        ('diseases', 'What to look for at the stop, the most urgent first.'),
        ('alert_ids', 'The alerts that lead to the stop.'),
        ('leaf_ids', 'Up to three leaves for each of the stop''s diseases.'),
        ('alert_id', 'Identifies the alert.'),
        ('kind', 'go_and_check, rise, threshold, mostly_failed or overdue.'),
        ('open', 'True until it is acknowledged, later surveys outdate it, or its crop has ended.'),
        ('urgency', 'Higher needs attention sooner. It has no unit.'),
        ('settled', 'True once its survey is not provisional, and has had no result for 2 minutes.'),
        ('sent_at', 'When the webhook took it.'),
        ('refusal', 'Why the webhook has not taken it, if it was tried.'),
        ('unlikely_date', 'True if its photos are dated over 300 days before their upload.'),
        ('acknowledged_at', 'When a person acknowledged it.'),
        ('farm', 'The field''s farm.'),
        ('variety', 'The variety that was planted.'),
        ('harvest_on', 'The day of the planting''s harvest, if known.'),
        ('trial', 'The name of the trial that the plot belongs to.'),
        ('treatment', 'The label of the plot''s treatment in a trial.'),
        ('replicate', 'The plot''s block in a trial.'),
        ('attributes', 'What else was imported with the planting, by lower-case names.'),
        ('is_latest', 'True for the field''s latest planting.'),
        ('time_zone', 'The zone that decides which day each photo belongs to.'),
        ('survey_every_days', 'Days that may pass before the next survey is overdue.'),
        ('action_threshold_pct', 'The incidence, in %, above which an alert is raised.'),
        ('watched', 'Diseases that, like late blight, raise an alert however rare they are.'),
        ('area_m2', 'Area within the boundary, in square metres.'),
        ('site_width_m', 'About how wide a cell of ground is here, for photos from close by.'),
        ('treatment_id', 'Identifies the treatment.'),
        ('product', 'What was applied, as it was recorded.'),
        ('dose', 'How much, as it was recorded.'),
        ('day_before', 'The day of the last conclusive survey up to the treatment.'),
        ('day_after', 'The day of the later survey that is compared with it.'),
        (
            'not_compared_reason',
            'Of a treatment: no_survey_before, no_survey_after or different_method_or_bundle. Of a'
            ' trial: no_plots, nothing_to_compare, no_replication, blocks_share_no_entry or'
            ' too_many_blocks. NULL if it is compared.'
        ),
        ('incidence_before', 'Incidence in the survey before, 0 to 1.'),
        ('incidence_after', 'Incidence in the survey after, 0 to 1.'),
        ('severity_before_pct', 'Mean severity over all leaves in the survey before, in %.'),
        ('severity_after_pct', 'Mean severity over all leaves in the survey after, in %.'),
        ('trend', 'lower or higher, if the change in incidence is clear, or else no_clear_change.'),
        ('other_treatments', 'Number of other treatments between the two surveys.'),
        ('surveys', 'Number of the plot''s conclusive surveys that give a severity.'),
        ('last_day', 'The trial''s AUDPCs run from first_day to this day.'),
        (
            'left_out_reason',
            'no_variety_or_treatment, no_replicate, too_few_surveys or too_few_days. NULL if it counts.'
        ),
        ('designed', 'False for ordinary fields, which differ in more than their variety.'),
        ('plots', 'Number of plots that count.'),
        ('plots_left_out', 'Number of plots that do not. report.trial_plots says why.'),
        ('rank', '1 for the lowest AUDPC.'),
        ('above_best', 'The AUDPC less the trial''s lowest, in percent-days.'),
        ('p_value', 'Of the F test that all of the trial''s entries are alike, 0 to 1.'),
        ('clearly_worse', 'True if p_value is under 0.05, and above_best_low is above 0.'),
        ('last_survey_day', 'The last day with a done photo. Targeted ones count if no other is.'),
        ('days_since_survey', 'Days from then until today, in the field''s time zone.'),
        ('worst_finding', 'A watched disease, else the commonest named one, else unidentified.'),
        ('open_alerts', 'Number of open alerts.'),
        ('measure', 'healthy_called_diseased, diseased_called_healthy or right_among_diagnosed.'),
        ('leaves_reviewed', 'Number of reviewed leaves that the share is of.'),
        ('false_alarm_share', 'The share of false alarms that is allowed for: the bundle''s or the farm''s.'),
        ('likeliest_causes', 'Up to three causes that the unidentified, or all sick, leaves point to.'),
        ('cause', 'A class, or other_cause for damage that fits none.'),
        ('share_of_sick_leaves', 'Its share, 0 to 1, of the sick leaves'' pooled candidates.'),
        ('is_likely', 'True if it is among the survey''s likeliest causes.'),
        ('leaves_in_sample', 'Number of random, reviewed leaves that correct it; 0 if under 20.'),
        ('corrected_incidence', 'Incidence corrected by the random reviewed sample, 0 to 1.'),
        ('corrected_incidence_low', 'Lower end of its 95 % interval, with the networks'' mistakes.'),
        ('corrected_incidence_high', 'Upper end of its 95 % interval, with the networks'' mistakes.'),
        ('held', 'True if later photos changed its survey. Its figures are from before them.'),
        ('share', 'The measure''s value, 0 to 1.'),
        ('share_low', 'Lower end of its 95 % interval, 0 to 1.'),
        ('share_high', 'Upper end of its 95 % interval, 0 to 1.'),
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

COMMENT ON COLUMN report.edits.field IS 'The name that the field had then. NULL if none was chosen.';
COMMENT ON COLUMN report.field_status.day IS 'The day of the survey that the status rests on.';
COMMENT ON COLUMN report.field_status.incidence IS 'Of any disease in that survey, 0 to 1.';
COMMENT ON COLUMN report.field_status.photos_done IS 'Number of photos done, from that day on.';
COMMENT ON COLUMN report.field_status.photos_failed IS 'Number of photos failed, from that day on.';
COMMENT ON COLUMN report.stops.taken_at IS 'When the stop''s photo was taken. NULL if not known.';
COMMENT ON COLUMN report.stops.leaves_affected IS
    'Number of leaves in the stop''s photo that have its first disease, or look most like it.';
COMMENT ON COLUMN report.stops.leaves_assessed IS 'Number of assessed leaves in the stop''s photo.';
COMMENT ON COLUMN report.field_status.likeliest_causes IS 'Those of an unidentified worst finding.';
COMMENT ON COLUMN report.alerts.day IS 'The survey''s day or, if overdue, the day it was due.';
COMMENT ON COLUMN report.alerts.leaf_id IS 'The surest leaf with the disease.';
COMMENT ON COLUMN report.treatments.day IS 'The day of the treatment.';
COMMENT ON COLUMN report.treatments.found IS 'True if either survey found the disease.';
COMMENT ON COLUMN report.treatment_diseases.day IS 'The day of the treatment.';
COMMENT ON COLUMN report.treatment_diseases.found IS 'True if either survey found the disease.';
COMMENT ON COLUMN report.trial_plots.planted_on IS 'The day of the trial''s first planting.';
COMMENT ON COLUMN report.trial_plots.first_day IS 'The AUDPC runs from this day to last_day.';
COMMENT ON COLUMN report.trials.planted_on IS 'The day of the trial''s first planting.';
COMMENT ON COLUMN report.trials.first_day IS 'The AUDPC runs from this day to last_day.';
COMMENT ON COLUMN report.trials.audpc IS 'The plots'' mean, adjusted for blocks, in percent-days.';
COMMENT ON COLUMN report.trials.found IS 'True if a survey of any plot found the disease.';
