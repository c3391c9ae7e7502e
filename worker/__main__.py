"""`python -m worker` is the `leafscout` command."""

from worker.cli import main

main()
