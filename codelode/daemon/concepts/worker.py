"""Makes one survey and exits: `python -m codelode.daemon.concepts.worker INDEX_FILE PRIORITY`.

It only reads the index. It is a process of its own so that the daemon never holds the graph, rustworkx or scikit-learn.
"""

import gc
import os
import sys
import threading
from pathlib import Path

from codelode.contract.resources import run_in_background

AWAITED_NICENESS = 5


def main(index_file: str, priority: str) -> None:
    if priority == "background":
        run_in_background()
    else:
        os.nice(AWAITED_NICENESS)
    threading.Thread(target=_end_with_the_daemon, daemon=True).start()
    gc.disable()  # Millions of records, and no cycles.
    from codelode.daemon.concepts.making import make_survey  # At the lower priority.

    make_survey(Path(index_file))


def _end_with_the_daemon() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # Freeing the graph would only take time.
