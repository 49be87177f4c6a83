"""Where a text that is still being written has finished giving its answer.

Stopping too late costs a few tokens and stopping too early costs the answer, so doubt means going on.
"""

import re
from collections.abc import Sequence

from stepsmith.answers.extraction import SECOND_THOUGHTS
from stepsmith.answers.grids import leading_block
from stepsmith.answers.prose import CODE, TAIL, first_line
from stepsmith.answers.readers import read_statement
from stepsmith.answers.rules import grader_for
from stepsmith.answers.statements import Statement, find_statements, line_before
from stepsmith.answers.verifiers import Grader, Verifier
from stepsmith.reasoning import spoken_spans
from stepsmith.records import Choice, Kind, Problem

_CONCLUDES = re.compile(
    r"[\s*#]*(?:(?:so|therefore|thus|hence),? )?(?:the )?(?:correct |best )?"
    r"|(?!\W*(?:step|\d+[.)] )|\s*[-*] ).*\. The ",
    re.I,
)
_STEP = re.compile(r"\W*step \d|.*\?$", re.I)
_MORE_TO_COME = re.compile(r"(?:[,:=]| or)$")
_LIST_ITEM = re.compile(r"[-*•] |\d{1,2}[.)]|\\begin")
_CLOSERS = re.compile(r"(?:\s{1,8}(?:\\\]|\$\$|```|\})[ \t]{0,8}(?=\r?\n))*")


def may_stop(problem: Problem, grader: Grader | None) -> bool:
    """Whether a sample may end at its first answer. Only a verifier knows where an answer of its own ends."""
    grader = grader_for(problem, grader)
    return problem.verifiable and not isinstance(grader, Verifier) and not (grader and "\n" in problem.answer)


def answer_end(text: str, kind: Kind, choices: Sequence[Choice] = ()) -> int | None:
    """The end of the line that completes the first final answer in `text`, or None if there is none yet."""
    if kind == "json":
        return None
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
    above = text[max(0, statement.start - 400) : statement.start - len(before)].rstrip().rpartition("\n")[2]
    return bool(_CONCLUDES.fullmatch(before)) and not (statement.form == "label" and _STEP.match(above))


def _end(text: str, statement: Statement, kind: Kind, choices: Sequence[Choice]) -> int | None:
    if kind == "grid" and not statement.enclosed:
        block = leading_block(statement.text)
        end = statement.begin + block.end
        followed = statement.end < len(text) and "\n" in text[end : statement.end]
        return end if block.rows and (block.closed or followed) else None
    line = first_line(statement.text)
    stated = statement.end if statement.enclosed else statement.begin + statement.text.find(line) + len(line)
    end = text.find("\n", stated, stated + TAIL)
    if end < 0 or (not statement.enclosed and _may_go_on(statement, line, kind)):
        return None
    reading = read_statement(statement._replace(text=statement.text[: end - statement.begin]), kind, choices)
    if reading is None or reading.value is None or SECOND_THOUGHTS.search(text, statement.begin, end):
        return None
    # A whole sentence is an answer only on the line of a marker that is meant as the last one.
    vouched = (
        statement.final
        and "\n" not in text[statement.begin : stated]
        and _CONCLUDES.fullmatch(line_before(text, statement.start))
    )
    closers = _CLOSERS.match(text, end)
    return closers.end() if closers and (reading.direct or statement.enclosed or vouched) else None


def _may_go_on(statement: Statement, line: str, kind: Kind) -> bool:
    """Whether the line after a marker may be a heading, or the first of a list or of displayed mathematics."""
    lead, _, rest = statement.text.partition(line) if line else ("", "", "")
    if _MORE_TO_COME.search(line) or (kind == "text" and ("```" in lead + line or CODE.match(line))):
        return True
    if "\n" not in lead and statement.form != "hashes":
        return False
    displayed = kind == "math" and re.search(r"\\\[|\$\$", lead) and not re.search(r"\\\]|\$\$", line + rest)
    lists_options = kind == "choice" and len(line) > 5 and not (statement.final and statement.form == "label")
    return bool(displayed or lists_options or (_LIST_ITEM.match(line) and not re.match(r"\d+\.\d", line)))
