"""Where a text that is still being written has finished giving its answer.

Stopping too late costs a few tokens and stopping too early costs the answer, so doubt means going on.
"""

import re
from collections.abc import Sequence

from stepsmith.answers.extraction import SECOND_THOUGHTS
from stepsmith.answers.grids import leading_block
from stepsmith.answers.prose import first_line
from stepsmith.answers.readers import read_statement
from stepsmith.answers.statements import Statement, find_statements, line_before, spoken_spans
from stepsmith.records import Choice, Kind

_CONCLUDES = re.compile(
    r"[\s*#]*(?:(?:so|therefore|thus|hence),? )?(?:the )?(?:correct |best )?|(?!\W*(?:step|\d+[.)] |- )).*\. The ",
    re.I,
)
_CLOSERS = re.compile(r"(?:\s{1,8}(?:\\\]|\$\$|```|\})[ \t]{0,8}(?=\r?\n))*")
_NUMBERED = re.compile(r"[ *]*\d{1,2}[.):]\**\s*$")


def answer_end(text: str, kind: Kind, choices: Sequence[Choice] = ()) -> int | None:
    """The end of the line that completes the first final answer in `text`, or None if there is none yet."""
    for start, end in spoken_spans(text):
        spoken = text[start:end]
        for statement in find_statements(spoken, kind):
            if _is_conclusion(spoken, statement) and (stop := _end(spoken, statement, kind, choices)):
                return start + stop
    return None


def _is_conclusion(text: str, statement: Statement) -> bool:
    """Whether a statement answers the problem. A bare box, or an answer within a step, may not."""
    if statement.final or statement.form in ("box", "hashes"):
        return statement.final
    before = line_before(text, statement.start)
    earlier = text[max(0, statement.start - 200) : statement.start - len(before)].rstrip()
    in_step = earlier.endswith("?") or re.match(r"\W*step \d", earlier.rpartition("\n")[2], re.I)
    return bool(_CONCLUDES.fullmatch(before)) and not (in_step and statement.form == "label")


def _end(text: str, statement: Statement, kind: Kind, choices: Sequence[Choice]) -> int | None:
    enclosed = statement.form in ("box", "field")
    if kind == "grid" and not enclosed:
        block = leading_block(statement.text)
        followed = statement.end < len(text) and "\n" in text[statement.begin + block.end : statement.end]
        return statement.begin + block.end if block.rows and (block.closed or followed) else None
    line = first_line(statement.text)
    stated = statement.end if enclosed else statement.begin + statement.text.find(line) + len(line)
    end = text.find("\n", stated, stated + 400)
    if end < 0 or SECOND_THOUGHTS.search(text, statement.begin, end):
        return None
    if not enclosed:
        below = "\n" in text[statement.begin : stated]
        listed = below and re.match(r"[-*•] |\d{1,2}[.)] |\\begin", line)
        if listed or line.endswith((",", ":", " or", "=")) or (below and kind == "choice" and len(line) > 5):
            return None
        if statement.form == "hashes" and (_NUMBERED.match(line) or (kind == "choice" and len(line) > 5)):
            return None
        statement = statement._replace(text=statement.text[: stated - statement.begin])
    reading = read_statement(statement, kind, choices)
    if reading is None or reading.value is None:
        return None
    marked_final = statement.final and statement.form != "phrase" and "\n" not in statement.text.lstrip(" *")
    if not (reading.direct or enclosed or marked_final):
        return None
    closers = _CLOSERS.match(text, end)
    return closers.end() if closers else end
