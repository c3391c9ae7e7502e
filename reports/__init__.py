"""What people read: summaries, tables, CSV and the HTML report, all from the SQL views."""
