"""The PostgreSQL, Redis and S3 servers that leafscout runs when it is given none."""
