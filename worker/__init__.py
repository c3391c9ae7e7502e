"""Everything that touches a server: storage, the queue, workers and the command line."""
