-- Who changed what on the pages.

CREATE OR REPLACE VIEW report.edits AS
SELECT id AS edit_id, edited_at, person, action, field, subject, detail FROM leafscout.edits;
