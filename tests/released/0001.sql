-- A database of made-up findings, as revision 0001 stored it. Never edit it.
INSERT INTO leafscout.alert_states (alert_id, sent_at, acknowledged_at, note) VALUES
	('aab206a81e98', NULL, '2027-01-02 11:08:38.381526+00', 'sprayed');
INSERT INTO leafscout.bundles (id, name, diseases, without_lesions, false_alarm_share, estimates_severity, active, added_at) VALUES
	('0123456789abcdef', 'test', '{bacterial_spot,black_leaf_mold,early_blight,gray_leaf_spot,late_blight,leaf_mold,mosaic_virus,powdery_mildew,septoria_leaf_spot,spider_mites,target_spot,yellow_leaf_curl_virus}', '{mosaic_virus,spider_mites,yellow_leaf_curl_virus}', 0.04, false, true, '2027-01-02 11:08:33.628589+00');
INSERT INTO leafscout.fields (id, name, time_zone, synthetic, farm, variety, planted_on, harvest_on, plantings, survey_every_days, action_threshold_pct, watched) VALUES
	(0, 'unassigned', 'UTC', false, NULL, NULL, NULL, NULL, '{}', NULL, 5, '{}'),
	(3, 'house 1', 'UTC', false, NULL, NULL, NULL, NULL, '{}', NULL, 5, '{}'),
	(1, 'north', 'Europe/Rome', false, NULL, 'Roma', '2026-04-20', NULL, '{2026-04-20}', NULL, 5, '{}');
INSERT INTO leafscout.cameras (id, field_id, name, bay, latitude, longitude) VALUES
	(1, 3, 'bay-2', '2', NULL, NULL);
INSERT INTO leafscout.uploads (id, bucket, key, version, name, uploaded_at, field_id, placed_by, camera, method, targeted, excluded, given_clock, given_offset_min, bundle_id, sha256, taken_at, day) VALUES
	(1, 'b', '01ebfd2d90c5431693642686ee147d0a', '1', '01ebfd2d90c5431693642686ee147d0a', '2026-07-01 12:00:00+00', 1, 2, NULL, NULL, false, false, NULL, NULL, '0123456789abcdef', 'f97a771b05f734fbf6c4f32172c73a7315015a819a9650b80792a2a7b6d66fba', '2026-07-01 12:00:00+00', '2026-07-01'),
	(2, 'b', 'f98f734e588a4af09aa39864fbc0bf52', '1', 'f98f734e588a4af09aa39864fbc0bf52', '2026-07-01 12:00:00+00', 1, 2, NULL, NULL, false, false, NULL, NULL, '0123456789abcdef', 'acb37cfdcbf445c6fa167dea901880c180b1a8b7e0122106f81ca10e0546d271', '2026-07-01 12:00:00+00', '2026-07-01'),
	(3, 'b', 'ddb860462329419a9266bca5b5aa86c4', '1', 'ddb860462329419a9266bca5b5aa86c4', '2026-07-01 12:00:00+00', 1, 2, NULL, NULL, false, false, NULL, NULL, '0123456789abcdef', '22584578bf6deba2209637712814cdec12e51e4c073af79c1a4af610bed1a056', '2026-07-08 12:00:00+00', '2026-07-08'),
	(4, 'b', 'e3c62b53208f4fe3b156b2871ac7596f', '1', 'e3c62b53208f4fe3b156b2871ac7596f', '2026-07-01 12:00:00+00', 1, 2, NULL, NULL, false, false, NULL, NULL, '0123456789abcdef', '1f3d23f9c77294f19b4007c4a9de6d8a78667a663e1338bce6a5318309316b64', '2026-07-08 12:00:00+00', '2026-07-08'),
	(5, 'b', 'd3620e1f99ca4762a6183919ba262617', '1', 'd3620e1f99ca4762a6183919ba262617', '2026-07-01 12:00:00+00', 3, 2, 'bay-2', NULL, false, false, NULL, NULL, '0123456789abcdef', 'f604aca83049b9bb4cb52535dd9a0b70deb5a3c3ad0fe0f5c92211032f3eba2a', '2026-07-08 12:00:00+00', '2026-07-08'),
	(6, 'b', '8946ecc0f4664f0d9543f73e36bcec57', '1', '8946ecc0f4664f0d9543f73e36bcec57', '2026-07-01 12:00:00+00', 1, 2, NULL, NULL, true, false, NULL, NULL, '0123456789abcdef', '8e100c968bd395b825a44d1f6fdde48cf7df1dee0cd51180054f43477d948731', '2026-07-08 12:00:00+00', '2026-07-08'),
	(7, 'b', '59fe9b5c9fbe431abb4685380dbf1f68', '1', '59fe9b5c9fbe431abb4685380dbf1f68', '2026-07-01 12:00:00+00', 1, 2, NULL, NULL, false, false, NULL, NULL, '0123456789abcdef', NULL, '2026-07-01 12:00:00+00', '2026-07-01'),
	(8, 'b', '5f0340fb53504d7c95dd844334830e76', '1', '5f0340fb53504d7c95dd844334830e76', '2026-07-01 12:00:00+00', 1, 2, NULL, NULL, false, false, NULL, NULL, '0123456789abcdef', NULL, '2026-07-01 12:00:00+00', '2026-07-01'),
	(9, 'b', '877317307b3048eaa3671ce21b4987d2', '1', '877317307b3048eaa3671ce21b4987d2', '2026-07-01 12:00:00+00', 1, 2, NULL, NULL, false, false, NULL, NULL, '0123456789abcdef', NULL, '2026-07-01 12:00:00+00', '2026-07-01');
INSERT INTO leafscout.photos (sha256, upload_id, width, height, camera_clock, utc_offset_min, latitude, longitude, from_drone, camera_model, flight_height_m, gimbal_pitch_deg) VALUES
	('acb37cfdcbf445c6fa167dea901880c180b1a8b7e0122106f81ca10e0546d271', 2, 100, 100, '2026-07-01 12:00:00', 0, 41.5, 15.6, false, NULL, NULL, NULL),
	('f97a771b05f734fbf6c4f32172c73a7315015a819a9650b80792a2a7b6d66fba', 1, 100, 100, '2026-07-01 12:00:00', 0, 41.5, 15.6, false, NULL, NULL, NULL),
	('1f3d23f9c77294f19b4007c4a9de6d8a78667a663e1338bce6a5318309316b64', 4, 100, 100, '2026-07-08 12:00:00', 0, 41.5, 15.6, false, NULL, NULL, NULL),
	('22584578bf6deba2209637712814cdec12e51e4c073af79c1a4af610bed1a056', 3, 100, 100, '2026-07-08 12:00:00', 0, 41.5, 15.6, false, NULL, NULL, NULL),
	('f604aca83049b9bb4cb52535dd9a0b70deb5a3c3ad0fe0f5c92211032f3eba2a', 5, 100, 100, '2026-07-08 12:00:00', 0, NULL, NULL, false, NULL, NULL, NULL),
	('8e100c968bd395b825a44d1f6fdde48cf7df1dee0cd51180054f43477d948731', 6, 100, 100, '2026-07-08 12:00:00', 0, NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO leafscout.corrections (id, sha256, outcome, diagnosis, has_lesions, severity_pct, note, sampled, reviewed_at, x0, y0, x1, y1) VALUES
	(1, 'acb37cfdcbf445c6fa167dea901880c180b1a8b7e0122106f81ca10e0546d271', 'diagnosed', 'early_blight', true, 4, NULL, true, '2027-01-02 11:08:33.628589+00', 0, 0, 50, 50);
INSERT INTO leafscout.disease_summaries (field_id, day, method, disease, leaves_affected, sites, incidence, design_effect, effective_leaves, incidence_with_unidentified, severity_mean_all_leaves_pct, severity_mean_affected_leaves_pct, severity_median_affected_leaves_pct, severity_p90_affected_leaves_pct, severity_index, severity_histogram, false_alarm_share, beyond_false_alarms, leaf_id, credible) VALUES
	(1, '2026-07-01', 'handheld', 'target_spot', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-01', 'handheld', 'gray_leaf_spot', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-01', 'handheld', 'yellow_leaf_curl_virus', 0, 1, 0, 1, 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0.04, false, NULL, false),
	(1, '2026-07-01', 'handheld', 'early_blight', 1, 1, 0.25, 1, 1, 0.25, 1, 4, 4, 4, 4.545454545454546, '{1,0,0,0,0,0,0,0,0,0}', 0.04, false, 1, true),
	(1, '2026-07-01', 'handheld', 'unidentified', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-01', 'handheld', 'mosaic_virus', 0, 1, 0, 1, 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0.04, false, NULL, false),
	(1, '2026-07-01', 'handheld', 'any_disease', 1, 1, 0.25, 1, 1, 0.25, 1, 4, 4, 4, 4.545454545454546, '{1,0,0,0,0,0,0,0,0,0}', 0.04, false, NULL, false),
	(1, '2026-07-01', 'handheld', 'leaf_mold', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-01', 'handheld', 'black_leaf_mold', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-01', 'handheld', 'spider_mites', 0, 1, 0, 1, 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0.04, false, NULL, false),
	(1, '2026-07-01', 'handheld', 'powdery_mildew', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-01', 'handheld', 'septoria_leaf_spot', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-01', 'handheld', 'late_blight', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-01', 'handheld', 'bacterial_spot', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'unidentified', 1, 1, 1, 1, 1, 1, 12, 12, 12, 12, 27.272727272727273, '{0,1,0,0,0,0,0,0,0,0}', 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'black_leaf_mold', 0, 1, 0, 1, 1, 1, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'yellow_leaf_curl_virus', 0, 1, 0, 1, 1, 1, NULL, NULL, NULL, NULL, NULL, NULL, 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'mosaic_virus', 0, 1, 0, 1, 1, 1, NULL, NULL, NULL, NULL, NULL, NULL, 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'gray_leaf_spot', 0, 1, 0, 1, 1, 1, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'any_disease', 1, 1, 1, 1, 1, 1, 12, 12, 12, 12, 27.272727272727273, '{0,1,0,0,0,0,0,0,0,0}', 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'powdery_mildew', 0, 1, 0, 1, 1, 1, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'spider_mites', 0, 1, 0, 1, 1, 1, NULL, NULL, NULL, NULL, NULL, NULL, 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'septoria_leaf_spot', 0, 1, 0, 1, 1, 1, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'late_blight', 0, 1, 0, 1, 1, 1, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'leaf_mold', 0, 1, 0, 1, 1, 1, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'early_blight', 0, 1, 0, 1, 1, 1, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'target_spot', 0, 1, 0, 1, 1, 1, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(3, '2026-07-08', 'fixed_camera', 'bacterial_spot', 0, 1, 0, 1, 1, 1, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'target_spot', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'gray_leaf_spot', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'yellow_leaf_curl_virus', 0, 1, 0, 1, 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'early_blight', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'unidentified', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'mosaic_virus', 0, 1, 0, 1, 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'any_disease', 2, 1, 0.5, 1, 1, 0.5, 10, 20, 20, 20, 18.181818181818183, '{0,0,2,0,0,0,0,0,0,0}', 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'leaf_mold', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'black_leaf_mold', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'spider_mites', 0, 1, 0, 1, 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'powdery_mildew', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'septoria_leaf_spot', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false),
	(1, '2026-07-08', 'handheld', 'late_blight', 2, 1, 0.5, 1, 1, 0.5, 10, 20, 20, 20, 18.181818181818183, '{0,0,2,0,0,0,0,0,0,0}', 0.04, false, 15, true),
	(1, '2026-07-08', 'handheld', 'bacterial_spot', 0, 1, 0, 1, 1, 0, 0, NULL, NULL, NULL, 0, NULL, 0.04, false, NULL, false);
INSERT INTO leafscout.schedules (id, name, url, cron, time_zone, field, camera, due_at) VALUES
	(1, 'night', 's3://leafscout/in', '0 2 * * *', 'UTC', NULL, NULL, '2027-01-03 02:00:00+00');
INSERT INTO leafscout.runs (id, schedule_id, due_at, started_at, listed_at, found, error) VALUES
	(1, 1, '2027-01-02 11:08:37.516787+00', '2027-01-02 11:08:37.524949+00', '2027-01-02 11:08:37.610941+00', 0, NULL);
INSERT INTO leafscout.jobs (id, upload_id, bundle_id, priority, run_id, redoes, state, attempts, lease, lease_expires_at, reason, queued_at, sent_at, finished_at) VALUES
	(1, 1, '0123456789abcdef', 1, NULL, NULL, 'done', 1, NULL, NULL, NULL, '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00'),
	(2, 2, '0123456789abcdef', 1, NULL, NULL, 'done', 1, NULL, NULL, NULL, '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00'),
	(4, 4, '0123456789abcdef', 1, NULL, NULL, 'done', 1, NULL, NULL, NULL, '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00'),
	(3, 3, '0123456789abcdef', 1, NULL, NULL, 'done', 1, NULL, NULL, NULL, '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00'),
	(5, 5, '0123456789abcdef', 1, NULL, NULL, 'done', 1, NULL, NULL, NULL, '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00'),
	(6, 6, '0123456789abcdef', 1, NULL, NULL, 'done', 1, NULL, NULL, NULL, '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00'),
	(9, 9, '0123456789abcdef', 1, NULL, NULL, 'queued', 0, NULL, NULL, NULL, '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00', NULL),
	(7, 7, '0123456789abcdef', 1, NULL, NULL, 'failed', 1, NULL, NULL, 'cut off or damaged', '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00'),
	(8, 8, '0123456789abcdef', 1, NULL, NULL, 'running', 1, '7e75146e-24df-4c48-b81f-784a718814ba', '2027-01-02 11:09:33.628589+00', NULL, '2027-01-02 11:08:33.628589+00', '2027-01-02 11:08:33.628589+00', NULL);
INSERT INTO leafscout.results (id, sha256, bundle_id, quality, advice) VALUES
	(1, 'acb37cfdcbf445c6fa167dea901880c180b1a8b7e0122106f81ca10e0546d271', '0123456789abcdef', 'good', NULL),
	(2, 'f97a771b05f734fbf6c4f32172c73a7315015a819a9650b80792a2a7b6d66fba', '0123456789abcdef', 'good', NULL),
	(3, '1f3d23f9c77294f19b4007c4a9de6d8a78667a663e1338bce6a5318309316b64', '0123456789abcdef', 'good', NULL),
	(4, '22584578bf6deba2209637712814cdec12e51e4c073af79c1a4af610bed1a056', '0123456789abcdef', 'good', NULL),
	(5, 'f604aca83049b9bb4cb52535dd9a0b70deb5a3c3ad0fe0f5c92211032f3eba2a', '0123456789abcdef', 'good', NULL),
	(6, '8e100c968bd395b825a44d1f6fdde48cf7df1dee0cd51180054f43477d948731', '0123456789abcdef', 'good', NULL);
INSERT INTO leafscout.leaves (id, result_id, outcome, diagnosis, confidence, ranked, severity_pct, correction_id, corrected_outcome, corrected_diagnosis, corrected_severity_pct, note, area_px, score, outline, x0, y0, x1, y1) VALUES
	(2, 1, 'diagnosed', 'healthy', 0.9, '[["healthy", 0.9]]', 0, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(3, 1, 'uncertain', NULL, 0.9, '[["healthy", 0.9]]', NULL, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(4, 2, 'diagnosed', 'healthy', 0.9, '[["healthy", 0.9]]', 0, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(5, 2, 'diagnosed', 'healthy', 0.9, '[["healthy", 0.9]]', 0, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(6, 2, 'uncertain', NULL, 0.9, '[["healthy", 0.9]]', NULL, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(7, 3, 'diagnosed', 'late_blight', 0.7, '[["late_blight", 0.7]]', 20, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(8, 3, 'diagnosed', 'healthy', 0.9, '[["healthy", 0.9]]', 0, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(9, 3, 'uncertain', NULL, 0.9, '[["healthy", 0.9]]', NULL, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(10, 4, 'diagnosed', 'late_blight', 0.7, '[["late_blight", 0.7]]', 20, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(11, 4, 'diagnosed', 'healthy', 0.9, '[["healthy", 0.9]]', 0, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(12, 4, 'uncertain', NULL, 0.9, '[["healthy", 0.9]]', NULL, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(13, 5, 'diseased', NULL, 0.9, '[["healthy", 0.9]]', 12, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(14, 5, 'not_tomato', NULL, 0.9, '[["healthy", 0.9]]', NULL, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(15, 6, 'diagnosed', 'late_blight', 0.97, '[["late_blight", 0.97]]', 30, NULL, NULL, NULL, NULL, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50),
	(1, 1, 'diagnosed', 'healthy', 0.9, '[["healthy", 0.9]]', 0, 1, 'diagnosed', 'early_blight', 4, NULL, 2000, 0.9, '[[0, 0], [50, 0], [50, 50]]', 0, 0, 50, 50);
INSERT INTO leafscout.lesions (leaf_id, number, area_px, score, outline, x0, y0, x1, y1) VALUES
	(7, 1, 4, 0.9, '[[2, 2], [4, 2], [4, 4]]', 2, 2, 4, 4),
	(10, 1, 4, 0.9, '[[2, 2], [4, 2], [4, 4]]', 2, 2, 4, 4),
	(13, 1, 4, 0.9, '[[2, 2], [4, 2], [4, 4]]', 2, 2, 4, 4),
	(15, 1, 4, 0.9, '[[2, 2], [4, 2], [4, 4]]', 2, 2, 4, 4);
INSERT INTO leafscout.rings (field_id, part, hole, edge) VALUES
	(1, 0, 0, '((15.59,41.49),(15.59,41.51),(15.61,41.51),(15.61,41.49),(15.59,41.49))');
INSERT INTO leafscout.site_summaries (field_id, day, method, site, latitude, longitude, photos, assessed, affected) VALUES
	(1, '2026-07-01', 'handheld', 'cell 461978 130062', 41.500044915558746, 15.59994469462094, 2, 2, '{"any_disease": 0.500000000000, "early_blight": 0.500000000000}'),
	(3, '2026-07-08', 'fixed_camera', 'camera bay-2', NULL, NULL, 1, 1, '{"any_disease": 1.000000000000, "unidentified": 1.000000000000}'),
	(1, '2026-07-08', 'handheld', 'cell 461978 130062', 41.500044915558746, 15.59994469462094, 2, 2, '{"any_disease": 1.000000000000, "late_blight": 1.000000000000}');
INSERT INTO leafscout.survey_summaries (field_id, day, method, photos_done, photos_failed, photos_waiting, photos_targeted, sites, leaves_diagnosed, leaves_diseased, leaves_uncertain, leaves_not_tomato, leaves_unusable, leaves_assessed, too_few_leaves, last_event_at, last_result_at, severity_is_estimate, bundle) VALUES
	(1, '2026-07-01', 'handheld', 2, 1, 2, 0, 1, 4, 0, 2, 0, 0, 4, true, NULL, '2027-01-02 11:08:33.628589+00', false, '0123456789abcdef'),
	(3, '2026-07-08', 'fixed_camera', 1, 0, 0, 0, 1, 0, 1, 0, 1, 0, 1, true, NULL, '2027-01-02 11:08:33.628589+00', false, '0123456789abcdef'),
	(1, '2026-07-08', 'handheld', 3, 0, 0, 1, 1, 5, 0, 2, 0, 0, 4, true, NULL, '2027-01-02 11:08:33.628589+00', false, '0123456789abcdef');
SELECT pg_catalog.setval('leafscout.cameras_id_seq', 1, true);
SELECT pg_catalog.setval('leafscout.changes_id_seq', 15, true);
SELECT pg_catalog.setval('leafscout.corrections_id_seq', 1, true);
SELECT pg_catalog.setval('leafscout.fields_id_seq', 5, true);
SELECT pg_catalog.setval('leafscout.jobs_id_seq', 9, true);
SELECT pg_catalog.setval('leafscout.leaves_id_seq', 15, true);
SELECT pg_catalog.setval('leafscout.results_id_seq', 6, true);
SELECT pg_catalog.setval('leafscout.runs_id_seq', 1, true);
SELECT pg_catalog.setval('leafscout.schedules_id_seq', 1, true);
SELECT pg_catalog.setval('leafscout.uploads_id_seq', 9, true);
