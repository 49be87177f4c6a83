"""One stage through DVC's API, in a process of its own so that it can be cancelled: `python -m THIS STAGE FILE`."""

import json
import logging
import sys
from pathlib import Path
from typing import NamedTuple

from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.stage.exceptions import StageCmdFailedError


class Ending(NamedTuple):
    """What FILE holds afterwards."""

    ran: bool = False
    """False if the stage was up to date, or came from DVC's cache."""
    status: int = 0
    """Its command's."""
    refusal: str = ""
    """What went wrong in DVC itself."""


def reproduce(name: str) -> Ending:
    # Only what concerns the stage is shown, and not the advice about git and pushing that would follow each one.
    logging.getLogger("dvc").setLevel(logging.WARNING)
    logging.getLogger("dvc.stage").setLevel(logging.INFO)
    # `reproduce` answers alike for a stage that ran and one from the cache. This logger speaks only of the first.
    commands: list[logging.LogRecord] = []

    def note(record: logging.LogRecord) -> bool:
        commands.append(record)
        return True

    logging.getLogger("dvc.stage.run").addFilter(note)
    try:
        with Repo() as repo:
            repo.reproduce(name, single_item=True)
    except DvcException as error:
        if isinstance(cause := error.__cause__, StageCmdFailedError):
            # DVC keeps the command's status nowhere but at the end of this message.
            return Ending(ran=True, status=int(str(cause).split()[-1]))
        return Ending(refusal=f"{error}: {cause}" if cause else str(error))
    return Ending(ran=bool(commands))


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(reproduce(sys.argv[1])), encoding="utf-8")
