"""The `leafscout` command, which kills itself just after a chosen statement or deletion.

Its first argument is some words of that statement or key, and its second how many to let pass.
"""

import os
import signal
import sys
from itertools import count

from sqlalchemy import Engine, event

from db.tidying import deleting
from worker.cli import main
from worker.storage import Storage

if __name__ == "__main__":
    words, passing, seen = sys.argv.pop(1), int(sys.argv.pop(1)), count()
    delete = Storage.delete

    def die_at(step):
        if words in step and next(seen) == passing:
            os.kill(os.getpid(), signal.SIGKILL)

    Storage.delete = lambda storage, key: (delete(storage, key), die_at(key))
    event.listen(Engine, "after_cursor_execute", lambda _, __, statement, *___: die_at(statement))
    deleting.PURGED_AT_ONCE = 2
    main()
