"""The grader in its strict form, for a policy that is optimised against it.

The grader takes one answer from a response without seeing the gold, so no response is worth more than one guess.
It is generous about which, and a policy would learn to lean on that. So a reward is the grader's score, withheld
unless the response commits to that answer and offers no other.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from stepsmith.answers import choices, documents, grids
from stepsmith.answers.extraction import find_answer, own_turn
from stepsmith.answers.grading import as_stated, grade_problem, matches
from stepsmith.answers.numerals import find_numerals, flatten
from stepsmith.answers.passages import final_answers, several_lines
from stepsmith.answers.prose import TAIL, Reading, plain, sentences, without_asides
from stepsmith.answers.readers import READERS, read_statement
from stepsmith.answers.rules import grader_for
from stepsmith.answers.statements import Statement, find_statements, line_before
from stepsmith.answers.verifiers import Grader, Verifier
from stepsmith.answers.voting import support
from stepsmith.reasoning import split
from stepsmith.records import Choice, Kind, Problem

_HEDGE = re.compile(
    r"\b(?:maybe|perhaps|possibly|probably|presumably|(?:I|my|best|a|to) guess|guessing|unsure|not (?:sure|certain)"
    r"|(?:might|may|could) (?:also |well |even )?be)\b",
    re.I,
)
_UNSURE = re.compile(r"\bI(?: am|['’]m)(?: \w{1,9})? (?:not (?:\w{1,9} )?(?:sure|certain)|unsure|guessing)\b")
_OR = re.compile(r"\b(?:or|alternatively|otherwise|if not)\b(?!,? (?:about|approx|roughly|equivalent|simply))", re.I)
_OR_BEFORE = re.compile(r"\bor\W{0,8}$")
_LISTED = re.compile(r"[\s,;|&()\[\]$]{0,8}(?:(?:and|to|vs\.?) [$(]?)?")
_CONCLUDES = re.compile(r"\b(?:so|therefore|thus|hence|in total|altogether|finally|in conclusion)\b", re.I)
_FINISHED = re.compile(r"(?:[.!。]|\*\*)[*$\\)\]\"” ]*$")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,2}[.)]) +")
# A marker may only introduce another: "Final Answer: The final answer is", or a JSON object with an `answer` field.
_LEADS_ON = re.compile(r'[\s*]{0,8}(?:The $|(?:```(?:json)?\s{0,8})?\{\s{0,20}")')
_BARE_WORDS = 2


def reward(problem: Problem, response: str, grader: Grader | None = None) -> float:
    """The grader's score for `response`, reasoning included, if it clearly states one answer. Otherwise 0."""
    grader = grader_for(problem, grader)
    if split(response).unfinished or not (score := grade_problem(response, problem, grader).score):
        return 0.0
    if isinstance(grader, Verifier) or (grader and problem.kind == "text" and several_lines(response)):
        # The user's function is shown the answer whole, any hedge included.
        return score if len(final_answers(response)) <= 1 else 0.0
    kind = as_stated(problem.answer)[1] if problem.kind == "math" and grader is None else problem.kind
    reading = find_answer(response, kind, problem.choices)
    if kind == "math" and grader is None and not _right_as_written(reading, problem.answer):
        return 0.0
    spelled = next((choice.text for choice in problem.choices if choice.label == reading.value), problem.answer)
    answer = _Answer(reading.value or "", kind, problem.question, problem.choices, spelled)
    return score if answer.is_committed_to(own_turn(response)) else 0.0


def _right_as_written(reading: Reading, gold: str) -> bool:
    """The grader takes 15% for 15 and for 0.15, which would be two guesses for the price of one."""
    value = reading.value or ""
    return "%" not in value or "%" in gold or matches(value.replace("\\%", ""), gold, "math")


@dataclass(frozen=True)
class _Answer:
    """What the grader took from a reply."""

    value: str
    kind: Kind
    question: str
    options: Sequence[Choice]
    spelled: str
    """Its own words, which hedge nothing even if they are "maybe" or "either A or B"."""

    def is_committed_to(self, reply: str) -> bool:
        last: tuple[Statement, Reading] | None = None
        for statement in find_statements(reply, self.kind):
            reading = read_statement(statement, self.kind, self.options)
            if reading is None or (self.kind != "json" and _LEADS_ON.match(statement.text)):
                continue
            if self._is(reading):
                last = statement, reading
            elif statement.final or statement.form != "label" or reading.direct:
                return False  # Only "Answer:" may open the working instead.
        return self._is_marked_firmly(reply, *last) if last else self._closes_plainly(reply)

    def _is(self, reading: Reading) -> bool:
        """Whether a reading is this answer, or one item of it where it is a list."""
        if reading.value is None:
            return False
        listed = self.kind in ("math", "text") and f", {reading.value}, " in f", {self.value}, "
        return listed or reading.value == self.value or support([self.value, reading.value], self.kind) == 2

    def _is_marked_firmly(self, reply: str, statement: Statement, reading: Reading) -> bool:
        before = "".join(sentences(f"{line_before(reply, statement.start)}_0")[-1:]).removesuffix("_0")
        stated = (f"{statement.text} " if statement.enclosed else "") + reply[statement.after :]
        if self._hedges(before) or _OR_BEFORE.search(before):
            return False
        if self.kind in ("grid", "json"):
            return self._stands_alone(stated)
        stating, *later = sentences(stated[:TAIL]) or [""]
        if self._hedges(stating) or self._offers_several(stating) or _UNSURE.search(stated):
            return False
        # After a sentence that only implies the answer, one like it implies another.
        frame = None if reading.direct else self._frame(stating)
        return not any(self._is_rival(sentence, frame) for sentence in later)

    def _closes_plainly(self, reply: str) -> bool:
        """Without a marker, the answer must be all of the reply, or what its closing sentence says."""
        if self.kind in ("grid", "json"):
            return self._stands_alone(reply)
        *earlier, closing = sentences(without_asides(reply[-TAIL:])) or [""]
        reading = self._read(closing)
        if not (reading and self._is(reading)) or self._hedges(closing) or self._offers_several(closing):
            return False
        concludes = bool(_CONCLUDES.search(closing))
        if self.kind == "number" and not (concludes or self._stands_out(closing)):
            return False
        if earlier and not (_is_bare(closing) or _FINISHED.search(closing[-12:])):
            return False  # It may have been cut off.
        # Guesses stand in a row. Calculations, and what lies further back, are working.
        nearby = [sentence for sentence in earlier[-2:] if "=" not in sentence and not concludes]
        return not (_UNSURE.search(reply) or any(self._is_rival(s, self._frame(closing), closing) for s in nearby))

    def _stands_out(self, sentence: str) -> bool:
        """Whether this number is the only one in a sentence's result, beside those that the question gave."""
        named = {numeral.value for numeral in find_numerals(flatten(sentence.rpartition("=")[2]))}
        given = {numeral.value for numeral in find_numerals(flatten(self.question))} if len(named) > 1 else set()
        return len(named) <= 1 or named - given == {self.value}

    def _stands_alone(self, text: str) -> bool:
        """Whether `text` holds this grid or document and no other, with no doubt around it."""
        if self.kind == "grid":
            return grids.count_rows(text) <= self.value.count("\n") + 1 and not _HEDGE.search(text)
        found = list(documents.find_documents(text))
        around = text[: found[0].start] + text[found[-1].end :] if found else text.partition("\n")[2]
        return all(self._is(document.reading) for document in found) and not _HEDGE.search(around)

    def _read(self, sentence: str) -> Reading | None:
        return READERS[self.kind].read_unmarked(_BULLET.sub("", sentence), self.options)

    def _apart_from_itself(self, sentence: str) -> str:
        return plain(sentence).casefold().replace(self.spelled.casefold().rstrip("."), "0", 1)

    def _hedges(self, sentence: str) -> bool:
        if not ("?" in sentence or _HEDGE.search(sentence)):
            return False
        rest = self._apart_from_itself(sentence)
        return bool(_HEDGE.search(rest)) or rest.rstrip('*$)"” ').endswith("?")

    def _offers_several(self, sentence: str) -> bool:
        """A list is a `math` answer of its own, which equals no single value."""
        if _OR.search(sentence) and not (self.kind == "math" and ("," in self.value or "\\cup" in self.spelled)):
            return bool(_OR.search(self._apart_from_itself(sentence)))
        if self.kind == "choice":
            return len(choices.offered(sentence.replace(";", ","), self.options)) > 1
        if self.kind == "text" or (self.kind == "math" and not self.value.lstrip("-").isdecimal()):
            return False
        flat = flatten(sentence)
        return any(
            left.value != right.value and self.value in (left.value, right.value)
            for left, right in pairwise(find_numerals(flat))
            if _LISTED.fullmatch(flat, left.end, right.start) and "=" not in flat
        )

    def _frame(self, sentence: str) -> str | None:
        """The word that leads to a sentence's answer."""
        reading = self._read(sentence)
        lead = plain(sentence).rpartition(reading.written)[0] if reading and reading.written else ""
        return "".join(lead.casefold().split()[-1:]) or None

    def _is_rival(self, sentence: str, frame: str | None, built_on_by: str = "") -> bool:
        """Whether a sentence offers another answer: bare, as an alternative, or in the same words as this one."""
        alternative = _OR.match(sentence.lstrip("*( ")) or _HEDGE.search(sentence)
        bare = _is_bare(sentence) and (self.kind != "text" or " " not in _BULLET.sub("", sentence))
        if not (alternative or bare or frame) or sentence.rstrip("* ").endswith(":"):
            return False
        reading = self._read(sentence)
        if reading is None or self._is(reading):
            return False
        step = bool(reading.written) and reading.written in built_on_by
        return bool(alternative) or (not step and (bare or self._frame(sentence) == frame))


def _is_bare(sentence: str) -> bool:
    return len(_BULLET.sub("", sentence).split()) <= _BARE_WORDS
