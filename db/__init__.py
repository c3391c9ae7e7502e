"""Tables, the job ledger, results and the SQL views. Postgres is the record of all work."""
