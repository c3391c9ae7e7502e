-- Removes every trigger, function and view of the schema `leafscout`, whichever release made it.
-- Users' own views and grants rest on the views of `report`, so those are emptied and not dropped.
-- Nothing cascades: if something of a user's depends on what goes, Postgres refuses and names it.
DO $$
DECLARE statement text;
BEGIN
FOR statement IN
    SELECT format(
        'CREATE OR REPLACE VIEW %I.%I AS SELECT %s', nspname, relname,
        string_agg(
            format('NULL::%s AS %I', format_type(atttypid, atttypmod), attname), ', ' ORDER BY attnum
        )
    )
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_attribute ON attrelid = c.oid
    WHERE relkind = 'v' AND (
        nspname = 'leafscout' OR nspname = 'report' AND relname IN (
            'fields', 'plantings', 'treatment_diseases', 'treatments', 'trial_plots', 'trials',
            'alerts', 'disease_progress', 'error_rates', 'field_status', 'hotspots', 'leaves',
            'lesions', 'photos', 'sites', 'stops', 'survey_causes', 'survey_diseases', 'surveys',
            'edits'
        )
    )
    GROUP BY nspname, relname
    UNION ALL
    SELECT format('DROP TRIGGER %I ON leafscout.%I', tgname, relname)
    FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN pg_proc p ON p.oid = tgfoid
    WHERE relnamespace = 'leafscout'::regnamespace AND pronamespace = relnamespace
LOOP
    EXECUTE statement;
END LOOP;

-- A revision may have removed them already.
FOR statement IN
    SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
    WHERE pronamespace = 'leafscout'::regnamespace HAVING count(*) > 0
    UNION ALL
    SELECT 'DROP VIEW ' || string_agg(oid::regclass::text, ', ') FROM pg_class
    WHERE relnamespace = 'leafscout'::regnamespace AND relkind = 'v' HAVING count(*) > 0
LOOP
    EXECUTE statement;
END LOOP;
END $$;
