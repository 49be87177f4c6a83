"""A dataset's own solutions, rewritten so that each calculation follows its purpose and goes in small steps."""

import re
from collections.abc import Iterator

from stepsmith.importing.benchmarks import CALCULATOR_NOTE
from stepsmith.reasoning import split
from stepsmith.records import Problem, closing_line
from stepsmith.tasks.stories.lines import SENTENCE_END, framed, sought
from stepsmith.tasks.stories.working import working
from stepsmith.teaching.calculations import CURRENCY, NUMERAL, Calculation, find_calculation, value_of

_MENTION = re.compile(rf"(?<![\w/.,:])({CURRENCY}?)((?>{NUMERAL}))(%?)(?![\w:-]|/\d)")
_BECAUSE = re.compile(r",? (?:because|since|as):? *$")


def in_small_steps(reference: str, problem: Problem) -> str:
    """A sentence with no calculation that can be verified stays as it is, and so does a solution with no such one."""
    body = reference.removesuffix(closing_line(problem.answer))
    if problem.kind != "number" or body == reference or split(reference).reasoning:
        return reference
    sentences = [s for line in CALCULATOR_NOTE.sub("", body).splitlines() if (s := line.strip())]
    sentences = [sentence for line in sentences for sentence in SENTENCE_END.split(line)]
    steps = list(_rewritten(sentences))
    if steps == sentences:
        return reference
    return framed(problem.question, steps, problem.answer).trace


def _rewritten(sentences: list[str]) -> Iterator[str]:
    calculations = list(map(find_calculation, sentences))
    taken = False
    for sentence, found, following in zip(sentences, calculations, [*sentences[1:], ""], strict=True):
        if taken:
            taken = False
            continue
        try:
            # A bare calculation is often explained by the sentence after it.
            bare = found and not found.lead and len(found.tail.split()) <= 1 and "=" not in following
            if found and bare and (line := _in_place_of_result(following, found)):
                taken = True
                yield line
            else:
                yield _line(found) if found else sentence
        except ArithmeticError:
            yield sentence


def _line(found: Calculation) -> str:
    lead, expression, currency, percent, tail = found
    wordless = not re.search(r"[^\W\d]", lead + tail)
    if because := _BECAUSE.search(lead):
        if len(tail.split()) <= 1 and (line := _in_place_of_result(lead[: because.start()], found)):
            return line
    elif not (wordless or lead.rstrip().endswith((":", "=", "?", "."))):
        return sought(lead, expression, tail, currency, percent)
    return f"{lead}{working(expression, currency, '%' * percent)}{tail.rstrip(' .')}."


def _in_place_of_result(statement: str, found: Calculation) -> str | None:
    """A statement of the result, turned into the question that the calculation answers."""
    mentions = [m for m in _MENTION.finditer(statement) if value_of(m[2]) == found.expression.value]
    if len(mentions) != 1:
        return None
    (mention,) = mentions
    lead, tail = statement[: mention.start()], statement[mention.end() :]
    return sought(lead, found.expression, tail, mention[1], bool(mention[3]))
