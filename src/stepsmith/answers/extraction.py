"""Which of the things that a response says is its answer. Nothing here sees the gold answer."""

import re
from collections.abc import Sequence

from stepsmith.answers.numerals import find_numerals, flatten
from stepsmith.answers.prose import NO_ANSWER, Reading, without_asides
from stepsmith.answers.readers import READERS, read_statement
from stepsmith.answers.statements import Statement, find_statements, line_before, spoken_spans
from stepsmith.records import Choice, Kind

SECOND_THOUGHTS = re.compile(
    r"\b(?:wait|hold on|actually|sorry|oops|correction|corrected|on reflection|on second thought|scratch that|"
    r"mistake|mis(?:read|counted|calculated)|forgot|overlooked|re(?:consider|calculat|comput|think|check|vis)\w*|"
    r"(?:that|this)(?: is|['’]s| was) (?:wrong|incorrect|not right|not correct)|hmm|no,)(?!\w)",
    re.I,
)
_RETRACTION = re.compile(
    r"\b(?:(?:that|this)(?: is|['’]s| was) (?:wrong|incorrect|not right|not correct)|scratch that|"
    r"I (?:made (?:a mistake|an error)|was wrong|forgot|missed|overlooked|mis(?:read|counted|calculated))|"
    r"wait,? no|no,? wait|oops|correction)\b",
    re.I,
)
_REPLACEMENT = re.compile(
    r"\b(?:should (?:be|have been)|make that|I meant?|it(?: is|['’]s)(?: actually| really)?|is actually|"
    r"change (?:it|that|my answer) to|correction:)(?= )",
    re.I,
)
_END_OF_TURN = re.compile(r"<\|(?:im_end|im_start|endoftext|eot_id|end|user)\|>|</s>|<end_of_turn>|\[INST\]")
_NEXT_QUESTION = re.compile(
    r"(?:\n[ \t#*\[>]{0,8}|(?<=[.\d]) (?=Q))(?:(?:Next|New|Another|Practice|Follow-up|Bonus|Similar) )?"
    r"(?:[Qq]uestion|QUESTION|[Pp]roblem|Q|Exercise|Example|Puzzle|User|USER|user|Human|Instruction|Input)"
    r" ?#?\d{0,3}[*\]]{0,2}(?:[:.]|\r?\n)"
)
_ASKS = re.compile(r"\b(?:[Hh]ow (?:many|much|long|old|far)|What|Which|Who)\b[^.?\n]{8,300}+\?")
_ANSWERED = re.compile(r"[^?]{20,600}+\?\s{1,4}(?:[^\n]{1,200}\n){0,6}?[*#]{0,4} ?(?:Answer|A|Solution)\**:")
_OR = re.compile(r"[\s$\\()\[\],*]{0,12}(?:\w{1,12},? ){0,2}?\(?(?:or|maybe|possibly)\b[^.\n=]{0,24}")
_AND = re.compile(r"[\s$\\()\[\]*]{0,8}(?:,|,? ?and|,? ?or)[\s$\\()\[\]*]{0,8}")
_HYPOTHETICAL = re.compile(r"\b(?:if|had|otherwise|without)\b[^.]*$", re.I)


def find_answer(response: str, kind: Kind, choices: Sequence[Choice]) -> Reading:
    """The last answer that `response` stands by, outside its thinking and before any invented question."""
    text = "\n".join(response[start:end] for start, end in spoken_spans(response))
    if turn := _END_OF_TURN.search(text, 1):
        text = text[: turn.start()] if text[: turn.start()].strip() else text
    held: tuple[Statement, Reading] | None = None
    unmarked_from = seen = 0
    doubted = False
    for statement in find_statements(text, kind):
        since = text[seen : statement.start]
        if held is None:
            if reading := _before_next_question(since, kind, choices):
                return reading
        elif _NEXT_QUESTION.search(since) or (_ASKS.search(since) and _is_new_problem(since, held, doubted)):
            return _last_word(text[: statement.start], *held, kind, choices)
        doubted = doubted or (held is not None and bool(SECOND_THOUGHTS.search(since)))
        seen = statement.start
        reading = read_statement(statement, kind, choices)
        if reading is None or _is_working(statement, reading, kind):
            if statement.form == "box" or (reading is None and _is_blank(statement)):
                unmarked_from = statement.end if statement.form in ("box", "field") else statement.begin
        elif held is None:
            held = statement, reading
        elif joined := _joined(text, held, statement, reading, kind):
            held = statement, joined
        elif doubted or _replaces(text, held, statement, reading):
            held, doubted = (statement, reading), False
    if held is not None:
        return _last_word(text, *held, kind, choices)
    text = text[unmarked_from:]
    if unmarked_from:
        text = re.sub(r"^\W{0,8}<[^<>\n]*>", "", text)
    return (
        _before_next_question(text, kind, choices, answered=False)
        or READERS[kind].read_unmarked(text, choices)
        or NO_ANSWER
    )


def _is_blank(statement: Statement) -> bool:
    """Whether a marker that holds no answer promised one, so that the working before it is none."""
    return (
        statement.form == "field"
        or (statement.final and statement.form != "phrase")
        or not statement.text.strip(" \n*:$")
    )


def _is_working(statement: Statement, reading: Reading, kind: Kind) -> bool:
    """Whether "Answer:" only opens a calculation that goes on to other results."""
    if kind != "number" or statement.form != "label" or reading.direct or reading.value is None:
        return False
    later = re.split(r"\n|\. ", without_asides(statement.text).strip(), maxsplit=1)[1:]
    later = _NEXT_QUESTION.split("\n" + "".join(later), maxsplit=1)[0].split("=")[1:]
    results = [n.value for part in later[-20:] for n in find_numerals(flatten(part[:60]))[:1]]
    return bool(results) and reading.value not in results


def _before_next_question(
    text: str, kind: Kind, choices: Sequence[Choice], answered: bool = True
) -> Reading | None:
    """The unmarked answer that precedes an invented question. A restated question has none before it."""
    question = _NEXT_QUESTION.search(text, 1) if "?" in text else None
    if question is None or not text[: question.start() + 1].endswith("\n\n"):
        return None
    before, after = text[: question.start()], text[question.end() :]
    reading = READERS[kind].read_unmarked(before, choices)
    if reading is None or reading.value is None or before.rstrip().endswith(":"):
        return None
    if kind == "number":
        # A restatement brings no numbers of its own.
        asked = {n.value for n in find_numerals(after[:600].partition("?")[0])}
        return (
            reading
            if asked - {n.value for n in find_numerals(before[-2000:])}
            and ("=" in before or len(before) < 200)
            else None
        )
    return reading if kind == "choice" or _ANSWERED.match(after + "Answer:" * answered) else None


def _is_new_problem(since: str, held: tuple[Statement, Reading], doubted: bool) -> bool:
    """Whether an unlabelled question after an answer starts another problem, rather than another step."""
    return held[0].final and not doubted and not SECOND_THOUGHTS.search(since)


def _joined(
    text: str, held: tuple[Statement, Reading], statement: Statement, reading: Reading, kind: Kind
) -> Reading | None:
    """What two boxes in a row say together: a list where the kind has lists, else a hedge."""
    earlier, first = held
    if earlier.form != "box" or statement.form != "box" or first.value == reading.value:
        return None
    listed = _AND.fullmatch(text, earlier.end, statement.start)
    if listed and first.value and reading.value and kind in ("math", "text") and len(first.value) < 1000:
        return Reading(f"{first.value}, {reading.value}", f"{first.written}, {reading.written}")
    return NO_ANSWER if listed or _OR.fullmatch(text, earlier.end, statement.start) else None


def _replaces(text: str, held: tuple[Statement, Reading], statement: Statement, reading: Reading) -> bool:
    """Whether a later statement that admits no mistake still takes the place of the earlier one."""
    earlier, first = held
    if first.value is None:
        return True
    if "would" in text[statement.start : statement.begin] and _HYPOTHETICAL.search(
        line_before(text, statement.start)
    ):
        return False
    if statement.form == "phrase" and not statement.final and not reading.direct:
        return not first.direct
    return statement.final or not (earlier.final and first.direct)


def _last_word(
    text: str, statement: Statement, reading: Reading, kind: Kind, choices: Sequence[Choice]
) -> Reading:
    """`reading`, unless what follows it takes it back without marking a new answer."""
    after = text[statement.end if statement.form in ("box", "field") else statement.begin :]
    if len(after) < 12 or statement.form == "field":
        return reading
    after = _NEXT_QUESTION.split(after, maxsplit=1)[0]
    doubt = SECOND_THOUGHTS.search(after)
    retraction = _RETRACTION.search(after)
    if doubt and kind in ("number", "choice"):
        for replacement in reversed(list(_REPLACEMENT.finditer(after, doubt.start()))[-3:]):
            said = READERS[kind].read(after[replacement.end() :], choices)
            if said and said.value and (said.direct or retraction):
                return said
    if retraction:
        return READERS[kind].read_unmarked(after[retraction.end() :], choices) or NO_ANSWER
    return reading
