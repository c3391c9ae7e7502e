"""The first tables and views."""

from pathlib import Path

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

from db.tables import Polygon

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "alert_states",
        sa.Column("alert_id", sa.Text(), nullable=False),
        sa.Column("sent_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("acknowledged_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("alert_id", name=op.f("alert_states_pkey")),
        schema="leafscout",
    )
    op.create_table(
        "bundles",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("diseases", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("without_lesions", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("false_alarm_share", sa.Double(), nullable=False),
        sa.Column("estimates_severity", sa.Boolean(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column(
            "added_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("bundles_pkey")),
        schema="leafscout",
    )
    op.create_index(
        "bundles_one_active",
        "bundles",
        ["active"],
        unique=True,
        schema="leafscout",
        postgresql_where="active",
    )
    op.create_table(
        "changes",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("field_id", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column(
            "changed_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("changes_pkey")),
        schema="leafscout",
    )
    op.create_index(
        op.f("changes_field_id_day_idx"),
        "changes",
        ["field_id", "day"],
        unique=False,
        schema="leafscout",
    )
    op.create_table(
        "fields",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("time_zone", sa.Text(), nullable=False),
        sa.Column("synthetic", sa.Boolean(), nullable=False),
        sa.Column("farm", sa.Text(), nullable=True),
        sa.Column("variety", sa.Text(), nullable=True),
        sa.Column("planted_on", sa.Date(), nullable=True),
        sa.Column("harvest_on", sa.Date(), nullable=True),
        sa.Column("plantings", sa.ARRAY(sa.Date()), server_default="{}", nullable=False),
        sa.Column("survey_every_days", sa.Integer(), nullable=True),
        sa.Column("action_threshold_pct", sa.Double(), server_default="5", nullable=False),
        sa.Column("watched", sa.ARRAY(sa.Text()), server_default="{}", nullable=False),
        sa.CheckConstraint("name <> ''", name=op.f("fields_have_a_name")),
        sa.CheckConstraint(
            "harvest_on >= planted_on", name=op.f("fields_harvest_follows_planting")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("fields_pkey")),
        schema="leafscout",
    )
    op.create_index(
        "fields_name_key",
        "fields",
        [sa.literal_column("lower(name)")],
        unique=True,
        schema="leafscout",
    )
    op.create_table(
        "morning_reports",
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "written_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("due_at", name=op.f("morning_reports_pkey")),
        schema="leafscout",
    )
    op.create_table(
        "processes",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column(
            "seen_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.PrimaryKeyConstraint("name", name=op.f("processes_pkey")),
        schema="leafscout",
    )
    op.create_table(
        "schedules",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("cron", sa.Text(), nullable=False),
        sa.Column("time_zone", sa.Text(), nullable=False),
        sa.Column("field", sa.Text(), nullable=True),
        sa.Column("camera", sa.Text(), nullable=True),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("schedules_pkey")),
        sa.UniqueConstraint("name", name=op.f("schedules_name_key")),
        schema="leafscout",
    )
    op.create_table(
        "cameras",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("field_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("bay", sa.Text(), nullable=True),
        sa.Column("latitude", sa.Double(), nullable=True),
        sa.Column("longitude", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["field_id"],
            ["leafscout.fields.id"],
            name=op.f("cameras_field_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("cameras_pkey")),
        schema="leafscout",
    )
    op.create_index(
        "cameras_name_key",
        "cameras",
        [sa.literal_column("lower(name)"), "field_id"],
        unique=True,
        schema="leafscout",
    )
    op.create_table(
        "disease_summaries",
        sa.Column("field_id", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("disease", sa.Text(), nullable=False),
        sa.Column("leaves_affected", sa.Integer(), nullable=False),
        sa.Column("sites", sa.Integer(), nullable=False),
        sa.Column("incidence", sa.Double(), nullable=True),
        sa.Column("design_effect", sa.Double(), nullable=True),
        sa.Column("effective_leaves", sa.Double(), nullable=True),
        sa.Column("incidence_with_unidentified", sa.Double(), nullable=True),
        sa.Column("severity_mean_all_leaves_pct", sa.Double(), nullable=True),
        sa.Column("severity_mean_affected_leaves_pct", sa.Double(), nullable=True),
        sa.Column("severity_median_affected_leaves_pct", sa.Double(), nullable=True),
        sa.Column("severity_p90_affected_leaves_pct", sa.Double(), nullable=True),
        sa.Column("severity_index", sa.Double(), nullable=True),
        sa.Column("severity_histogram", sa.ARRAY(sa.Integer()), nullable=True),
        sa.Column("false_alarm_share", sa.Double(), nullable=False),
        sa.Column("beyond_false_alarms", sa.Boolean(), nullable=False),
        sa.Column("leaf_id", sa.BigInteger(), nullable=True),
        sa.Column("credible", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["field_id"],
            ["leafscout.fields.id"],
            name=op.f("disease_summaries_field_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint(
            "field_id", "day", "method", "disease", name=op.f("disease_summaries_pkey")
        ),
        schema="leafscout",
    )
    op.create_table(
        "rings",
        sa.Column("field_id", sa.BigInteger(), nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("hole", sa.Integer(), nullable=False),
        sa.Column("edge", Polygon(), nullable=False),
        sa.ForeignKeyConstraint(
            ["field_id"],
            ["leafscout.fields.id"],
            name=op.f("rings_field_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("field_id", "part", "hole", name=op.f("rings_pkey")),
        schema="leafscout",
    )
    op.create_index(
        "rings_edge_idx",
        "rings",
        ["edge"],
        unique=False,
        schema="leafscout",
        postgresql_using="gist",
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("schedule_id", sa.BigInteger(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "started_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column("listed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("found", sa.Integer(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["schedule_id"],
            ["leafscout.schedules.id"],
            name=op.f("runs_schedule_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("runs_pkey")),
        sa.UniqueConstraint("schedule_id", "due_at", name=op.f("runs_schedule_id_due_at_key")),
        schema="leafscout",
    )
    op.create_table(
        "site_summaries",
        sa.Column("field_id", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("latitude", sa.Double(), nullable=True),
        sa.Column("longitude", sa.Double(), nullable=True),
        sa.Column("photos", sa.Integer(), nullable=False),
        sa.Column("assessed", sa.Double(), nullable=False),
        sa.Column("affected", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.ForeignKeyConstraint(
            ["field_id"],
            ["leafscout.fields.id"],
            name=op.f("site_summaries_field_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint(
            "field_id", "day", "method", "site", name=op.f("site_summaries_pkey")
        ),
        schema="leafscout",
    )
    op.create_table(
        "survey_summaries",
        sa.Column("field_id", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("photos_done", sa.Integer(), nullable=False),
        sa.Column("photos_failed", sa.Integer(), nullable=False),
        sa.Column("photos_waiting", sa.Integer(), nullable=False),
        sa.Column("photos_targeted", sa.Integer(), nullable=False),
        sa.Column("sites", sa.Integer(), nullable=False),
        sa.Column("leaves_diagnosed", sa.Integer(), nullable=False),
        sa.Column("leaves_diseased", sa.Integer(), nullable=False),
        sa.Column("leaves_uncertain", sa.Integer(), nullable=False),
        sa.Column("leaves_not_tomato", sa.Integer(), nullable=False),
        sa.Column("leaves_unusable", sa.Integer(), nullable=False),
        sa.Column("leaves_assessed", sa.Integer(), nullable=False),
        sa.Column("too_few_leaves", sa.Boolean(), nullable=False),
        sa.Column("last_event_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_result_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("severity_is_estimate", sa.Boolean(), nullable=False),
        sa.Column("bundle", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["field_id"],
            ["leafscout.fields.id"],
            name=op.f("survey_summaries_field_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("field_id", "day", "method", name=op.f("survey_summaries_pkey")),
        schema="leafscout",
    )
    op.create_table(
        "uploads",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("bucket", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("uploaded_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("field_id", sa.BigInteger(), nullable=False),
        sa.Column("placed_by", sa.Integer(), nullable=False),
        sa.Column("camera", sa.Text(), nullable=True),
        sa.Column("method", sa.Text(), nullable=True),
        sa.Column("targeted", sa.Boolean(), nullable=False),
        sa.Column("excluded", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("given_clock", sa.DateTime(), nullable=True),
        sa.Column("given_offset_min", sa.Integer(), nullable=True),
        sa.Column("bundle_id", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=True),
        sa.Column("taken_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.CheckConstraint(
            "method IN ('drone', 'fixed_camera', 'handheld')", name=op.f("uploads_method_is_known")
        ),
        sa.ForeignKeyConstraint(
            ["bundle_id"], ["leafscout.bundles.id"], name=op.f("uploads_bundle_id_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["field_id"],
            ["leafscout.fields.id"],
            name=op.f("uploads_field_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("uploads_pkey")),
        sa.UniqueConstraint(
            "bucket", "key", "version", name=op.f("uploads_bucket_key_version_key")
        ),
        schema="leafscout",
    )
    op.create_index(
        op.f("uploads_field_id_day_idx"),
        "uploads",
        ["field_id", "day"],
        unique=False,
        schema="leafscout",
    )
    op.create_index(
        op.f("uploads_sha256_idx"), "uploads", ["sha256"], unique=False, schema="leafscout"
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("upload_id", sa.BigInteger(), nullable=False),
        sa.Column("bundle_id", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=True),
        sa.Column("redoes", sa.Text(), nullable=True),
        sa.Column("state", sa.Text(), server_default="queued", nullable=False),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("lease", sa.Uuid(), nullable=True),
        sa.Column("lease_expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column(
            "queued_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.Column(
            "sent_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint(
            "(state = 'running') = (lease IS NOT NULL)"
            " AND (lease IS NULL) = (lease_expires_at IS NULL)",
            name=op.f("jobs_leased_while_running"),
        ),
        sa.CheckConstraint(
            "(state IN ('done', 'failed')) = (finished_at IS NOT NULL)",
            name=op.f("jobs_finished_at_the_end"),
        ),
        sa.CheckConstraint(
            "state <> 'failed' OR reason IS NOT NULL", name=op.f("jobs_fail_with_a_reason")
        ),
        sa.CheckConstraint(
            "state IN ('queued', 'running', 'done', 'failed')", name=op.f("jobs_state_is_known")
        ),
        sa.ForeignKeyConstraint(
            ["bundle_id"], ["leafscout.bundles.id"], name=op.f("jobs_bundle_id_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["leafscout.runs.id"], name=op.f("jobs_run_id_fkey"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["upload_id"],
            ["leafscout.uploads.id"],
            name=op.f("jobs_upload_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("jobs_pkey")),
        sa.UniqueConstraint("upload_id", "bundle_id", name=op.f("jobs_upload_id_bundle_id_key")),
        schema="leafscout",
    )
    op.create_index(
        "jobs_ended",
        "jobs",
        ["state", "finished_at"],
        unique=False,
        schema="leafscout",
        postgresql_where="finished_at IS NOT NULL",
    )
    op.create_index(
        "jobs_of_run",
        "jobs",
        ["run_id"],
        unique=False,
        schema="leafscout",
        postgresql_where="run_id IS NOT NULL",
    )
    op.create_index(
        "jobs_queued",
        "jobs",
        ["priority", "id"],
        unique=False,
        schema="leafscout",
        postgresql_where="state = 'queued'",
    )
    op.create_index(
        "jobs_redoing",
        "jobs",
        ["redoes"],
        unique=False,
        schema="leafscout",
        postgresql_where="finished_at IS NULL AND redoes <> ''",
    )
    op.create_index(
        "jobs_running",
        "jobs",
        ["lease"],
        unique=False,
        schema="leafscout",
        postgresql_where="state = 'running'",
    )
    op.create_index(
        "jobs_suspect",
        "jobs",
        ["id"],
        unique=False,
        schema="leafscout",
        postgresql_where="state = 'queued' AND attempts > 0",
    )
    op.create_table(
        "photos",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("upload_id", sa.BigInteger(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=True),
        sa.Column("height", sa.Integer(), nullable=True),
        sa.Column("camera_clock", sa.DateTime(), nullable=True),
        sa.Column("utc_offset_min", sa.Integer(), nullable=True),
        sa.Column("latitude", sa.Double(), nullable=True),
        sa.Column("longitude", sa.Double(), nullable=True),
        sa.Column("from_drone", sa.Boolean(), nullable=False),
        sa.Column("camera_model", sa.Text(), nullable=True),
        sa.Column("flight_height_m", sa.Double(), nullable=True),
        sa.Column("gimbal_pitch_deg", sa.Double(), nullable=True),
        sa.CheckConstraint("sha256 ~ '^[0-9a-f]{64}$'", name=op.f("photos_sha256_is_hex")),
        sa.CheckConstraint(
            "(latitude IS NULL) = (longitude IS NULL)"
            " AND abs(latitude) <= 90 AND abs(longitude) <= 180",
            name=op.f("photos_position_is_on_earth"),
        ),
        sa.ForeignKeyConstraint(
            ["upload_id"],
            ["leafscout.uploads.id"],
            name=op.f("photos_upload_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("sha256", name=op.f("photos_pkey")),
        sa.UniqueConstraint("upload_id", name=op.f("photos_upload_id_key")),
        schema="leafscout",
    )
    op.create_table(
        "corrections",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("diagnosis", sa.Text(), nullable=True),
        sa.Column("has_lesions", sa.Boolean(), nullable=False),
        sa.Column("severity_pct", sa.Double(), nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("sampled", sa.Boolean(), nullable=False),
        sa.Column(
            "reviewed_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column("x0", sa.Integer(), nullable=False),
        sa.Column("y0", sa.Integer(), nullable=False),
        sa.Column("x1", sa.Integer(), nullable=False),
        sa.Column("y1", sa.Integer(), nullable=False),
        sa.CheckConstraint(
            "(outcome = 'diagnosed') = (diagnosis IS NOT NULL)",
            name=op.f("corrections_named_if_diagnosed"),
        ),
        sa.CheckConstraint(
            "outcome IN ('diagnosed', 'diseased', 'uncertain', 'not_tomato', 'unusable')",
            name=op.f("corrections_outcome_is_known"),
        ),
        sa.CheckConstraint(
            "severity_pct IS NULL"
            " OR (outcome IN ('diagnosed', 'diseased') AND severity_pct BETWEEN 0 AND 100)",
            name=op.f("corrections_severity_only_if_assessed"),
        ),
        sa.CheckConstraint(
            "0 <= x0 AND x0 < x1 AND 0 <= y0 AND y0 < y1", name=op.f("corrections_box_has_area")
        ),
        sa.ForeignKeyConstraint(
            ["sha256"],
            ["leafscout.photos.sha256"],
            name=op.f("corrections_sha256_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("corrections_pkey")),
        sa.UniqueConstraint(
            "sha256", "x0", "y0", "x1", "y1", name=op.f("corrections_sha256_x0_y0_x1_y1_key")
        ),
        schema="leafscout",
    )
    op.create_table(
        "results",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("bundle_id", sa.Text(), nullable=False),
        sa.Column("quality", sa.Text(), nullable=False),
        sa.Column("advice", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["bundle_id"], ["leafscout.bundles.id"], name=op.f("results_bundle_id_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["sha256"],
            ["leafscout.photos.sha256"],
            name=op.f("results_sha256_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("results_pkey")),
        sa.UniqueConstraint("sha256", "bundle_id", name=op.f("results_sha256_bundle_id_key")),
        schema="leafscout",
    )
    op.create_table(
        "leaves",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("result_id", sa.BigInteger(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("diagnosis", sa.Text(), nullable=True),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("ranked", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("severity_pct", sa.Double(), nullable=True),
        sa.Column("correction_id", sa.BigInteger(), nullable=True),
        sa.Column("corrected_outcome", sa.Text(), nullable=True),
        sa.Column("corrected_diagnosis", sa.Text(), nullable=True),
        sa.Column("corrected_severity_pct", sa.Double(), nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("area_px", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("outline", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("x0", sa.Integer(), nullable=False),
        sa.Column("y0", sa.Integer(), nullable=False),
        sa.Column("x1", sa.Integer(), nullable=False),
        sa.Column("y1", sa.Integer(), nullable=False),
        sa.CheckConstraint(
            "(outcome = 'diagnosed') = (diagnosis IS NOT NULL)",
            name=op.f("leaves_named_if_diagnosed"),
        ),
        sa.CheckConstraint(
            "outcome IN ('diagnosed', 'diseased', 'uncertain', 'not_tomato', 'unusable')",
            name=op.f("leaves_outcome_is_known"),
        ),
        sa.CheckConstraint(
            "severity_pct IS NULL"
            " OR (outcome IN ('diagnosed', 'diseased') AND severity_pct BETWEEN 0 AND 100)",
            name=op.f("leaves_severity_only_if_assessed"),
        ),
        sa.CheckConstraint(
            "0 <= x0 AND x0 < x1 AND 0 <= y0 AND y0 < y1", name=op.f("leaves_box_has_area")
        ),
        sa.CheckConstraint(
            "confidence BETWEEN 0 AND 1", name=op.f("leaves_confidence_is_a_chance")
        ),
        sa.ForeignKeyConstraint(
            ["correction_id"],
            ["leafscout.corrections.id"],
            name=op.f("leaves_correction_id_fkey"),
            initially="DEFERRED",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["result_id"],
            ["leafscout.results.id"],
            name=op.f("leaves_result_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("leaves_pkey")),
        schema="leafscout",
    )
    op.create_index(
        "leaves_corrected",
        "leaves",
        ["correction_id"],
        unique=False,
        schema="leafscout",
        postgresql_where="correction_id IS NOT NULL",
    )
    op.create_index(
        op.f("leaves_result_id_idx"), "leaves", ["result_id"], unique=False, schema="leafscout"
    )
    op.create_table(
        "lesions",
        sa.Column("leaf_id", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("area_px", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("outline", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("x0", sa.Integer(), nullable=False),
        sa.Column("y0", sa.Integer(), nullable=False),
        sa.Column("x1", sa.Integer(), nullable=False),
        sa.Column("y1", sa.Integer(), nullable=False),
        sa.CheckConstraint(
            "0 <= x0 AND x0 < x1 AND 0 <= y0 AND y0 < y1", name=op.f("lesions_box_has_area")
        ),
        sa.ForeignKeyConstraint(
            ["leaf_id"],
            ["leafscout.leaves.id"],
            name=op.f("lesions_leaf_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("leaf_id", "number", name=op.f("lesions_pkey")),
        schema="leafscout",
    )
    for script in ("photos", "statistics", "summaries", "views", "alerts", "comments"):
        sql = Path(__file__).with_name(f"0001_{script}.sql").read_text("utf-8")
        op.get_bind().exec_driver_sql(sql, execution_options={"no_parameters": True})
