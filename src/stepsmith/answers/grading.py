"""The one grader, for cleaning and evaluation alike."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from stepsmith.answers import documents
from stepsmith.answers.extraction import find_answer
from stepsmith.answers.notation import MEASURE, canonical, units_differ
from stepsmith.answers.passages import several_lines, whole_answer
from stepsmith.answers.readers import READERS
from stepsmith.answers.rules import grader_for
from stepsmith.answers.verifiers import Grader, Verifier, score_simply
from stepsmith.records import FINAL_ANSWER, Choice, Kind, Problem

# AIME pads its answers to three digits. Longer runs that start with a zero are codes, whose zeros matter.
_NUMBER = re.compile(
    r"[-+−]?[$€£¥₹]?-?(?:(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?|\.\d+)"
    r"(?:[eE][-+]?\d{1,3}|/[1-9]\d*| ?%)?|0\d\d?"
)
_WORD = re.compile(r"(?!abc|xyz|all real)[^\W\d_]{3,}(?: [^\W\d_]+)*")
_BITS = re.compile(r"[01]{2,}")
_OPTION = re.compile(r"[A-J][.)]?|\([A-Za-z]\)")
_LATEX = re.compile(r"\\[a-zA-Z]{2}|\\[!,;%${]|\{,\}|[\w)}]\^[\w{(-]|^\$.+\$$|^-?\d\w*_\{?\d+\}?\.?$|[√π∞]|\d°$")
_PATH = re.compile(r"[A-Za-z]:\\|\\\\\w+\\")
_SYMBOLS_ONLY = re.compile(r"(?:[\d\s.,+*/=<>≤≥()\[\]{}−-]|(?<![a-z])[a-z]{1,2}(?![a-z]))+")
_FORMULA = re.compile(
    r"^[(\[{][^,]*\d[^,]*,.*[)\]}]$"  # A tuple, an interval or a set.
    r"|[a-z)] ?[+=<>≤≥/] ?[-\d(]|[\d)a-z] ?[+=<>≤≥] ?[a-z]|\d[a-z] ?- ?\d|\d - \d*[a-z]|^[a-z] - \d|\) ?\("
    r"|^-\d*[a-z]$|^\d+[inxyz]$|\d ?[-+] ?\d*i$|\d ?\+ ?\d+[a-z]|^-?\d+-\d*[a-z]$|^[a-z] - [a-z]$|-\d*i\b"
    r"|^-?\d+ \d+/\d+$"
)
_WITH_A_UNIT = re.compile(rf"-?\d[\d,./]* (?:square |cubic )?(?:{MEASURE.pattern}|degrees)")
_INTERVAL = re.compile(r"\[[-\d. ]+,[-\d. ]+\]")
_NUMBER_LIST = re.compile(r"\[[-\d., ]*\]")
_GRID_ROW = re.compile(r"\S(?: \S)+")
_LONGEST_FORMULA = 200

__all__ = ["Grader", "Verdict", "extract", "gradable", "grade", "grade_problem", "infer_kind", "matches"]


def infer_kind(golds: Iterable[str]) -> Kind:
    """The kind that fits all of `golds`, which for a single one is its own."""
    golds = [gold for gold in map(str.strip, golds) if gold]
    kinds = Counter(map(kind_of, golds))
    if set(kinds) <= {"number"}:
        bit_strings = len(set(golds)) > 3 and all(map(_BITS.fullmatch, golds)) and min(golds).startswith("0")
        return "text" if bit_strings else "number"
    if set(kinds) != {"math"} and all(map(documents.is_document, golds)):
        return "json" if kinds["json"] else "text"
    if set(kinds) == {"choice"}:
        return "choice"
    if kinds["math"] and 2 * (kinds["math"] + kinds["number"]) > len(golds):
        return "math"
    others = [gold for gold in golds if not _NUMBER.fullmatch(gold)]
    return "grid" if _are_grids(others) else "text"


def as_stated(gold: str) -> tuple[str, Kind]:
    """A `math` gold with the kind that responses state it in: \\text{east} is a word, and \\text{(B)} an option."""
    bare = canonical(gold) or gold
    if _WORD.fullmatch(bare):
        return bare, "text"
    return (bare, "choice") if _OPTION.fullmatch(bare) else (gold, "math")


@lru_cache(maxsize=4096)
def kind_of(gold: str) -> Kind:
    gold = gold.strip()
    if _NUMBER.fullmatch(gold):
        return "number"
    if _OPTION.fullmatch(gold):
        return "choice"
    if documents.is_document(gold) and not _INTERVAL.fullmatch(gold):
        return "text" if _NUMBER_LIST.fullmatch(gold) else "json"
    if _are_grids([gold]):
        return "grid"
    formula = len(gold) <= _LONGEST_FORMULA and _SYMBOLS_ONLY.fullmatch(gold) and _FORMULA.search(gold)
    formula = formula or _WITH_A_UNIT.fullmatch(gold) or re.fullmatch(r"[A-Z] ?= ?-?\d+", gold)
    return "math" if formula or (_LATEX.search(gold) and not _PATH.match(gold)) else "text"


def _are_grids(golds: list[str]) -> bool:
    rows = [row for gold in golds for row in gold.splitlines()]
    drawn = len(rows) > len(golds) or any(cell in row for row in rows for cell in "._'`")
    return drawn and all(_GRID_ROW.fullmatch(row.strip()) for row in rows)


class _Pair(NamedTuple):
    extracted: str | None
    correct: bool


class Verdict(_Pair):
    """The pair (extracted, correct). Its `score` is from 0 to 1, and only 1 is correct."""

    score: float

    def __new__(cls, extracted: str | None, score: float) -> Self:
        verdict = super().__new__(cls, extracted, score == 1)
        verdict.score = float(score)
        return verdict


def extract(response: str, kind: Kind, choices: Sequence[Choice] = ()) -> str | None:
    """The answer that `response` gives, in canonical form, or None if it gives none."""
    return find_answer(response, kind, choices).value


def matches(extracted: str | None, gold: str, kind: Kind, choices: Sequence[Choice] = ()) -> bool:
    if extracted is None:
        return False
    reader = READERS[kind]
    answer, wanted = reader.normal(extracted, choices), reader.normal(gold, choices)
    return answer is not None and wanted is not None and reader.same(answer, wanted)


def grade(
    response: str, gold: str, kind: Kind | None = None, choices: Sequence[Choice] = (), grader: Grader | None = None
) -> Verdict:
    """With a `grader`, `extracted` is the answer as written, which is what the grader was given."""
    kind = kind or ("choice" if choices else kind_of(gold))
    if isinstance(grader, Verifier):
        return grade_problem(response, Problem("", "", "test", 1, "", gold, kind, "", tuple(choices)), grader)
    if grader is None and kind == "math":
        gold, kind = as_stated(gold)
    reading = find_answer(response, kind, choices)
    if grader is None:
        equal = matches(reading.value, gold, kind, choices)
        return Verdict(reading.value, equal and not (kind == "math" and units_differ(reading.written, gold)))
    answer = reading.written if reading.value is not None else None
    if kind == "text":
        answer = several_lines(response) or answer
    return Verdict(answer, 0 if answer is None else score_simply(grader, answer, gold))


def grade_problem(response: str, problem: Problem, grader: Grader | None = None) -> Verdict:
    """The verdict on a whole response, reasoning included, to `problem`."""
    grader = grader_for(problem, grader)
    if not isinstance(grader, Verifier):
        return grade(response, problem.answer, problem.kind, problem.choices, grader)
    answer = whole_answer(response)
    return Verdict(answer, 0 if answer is None else grader.score(problem, response, answer))


def gradable(gold: str, kind: Kind, choices: Sequence[Choice] = ()) -> bool:
    """Whether a response that states exactly `gold` would be graded correct."""
    wanted = READERS[kind].normal(gold, choices)
    if wanted is None:
        return False
    stated = {"grid": f"\n{gold}", "math": f"\\boxed{{{wanted}}}", "choice": wanted}.get(kind, gold)
    return grade(f"{FINAL_ANSWER} {stated}", gold, kind, choices).correct
