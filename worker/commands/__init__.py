"""What each command does. `worker.cli` imports one only when it runs."""
