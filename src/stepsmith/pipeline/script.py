"""Running a stage as a program."""

import signal
import sys
from collections.abc import Callable

from stepsmith.errors import UserError
from stepsmith.workspace import Workspace


def main(stage: Callable[[Workspace], None]) -> None:
    """Run `stage` in the current folder. A user's mistake ends it with one message."""
    # Being told to stop cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        stage(Workspace())
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("Interrupted. `dvc repro` goes on from here.", file=sys.stderr)
        sys.exit(130)
