"""The faults that show in one trace by itself. Each filter describes what it found, or gives None."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from tqdm import tqdm

from stepsmith.answers.grading import Grader, Verdict, grade_problem
from stepsmith.cleaning.arithmetic import find_false_step
from stepsmith.cleaning.looping import find_loop
from stepsmith.cleaning.prose import closing_line_start, find_chatter, find_stray
from stepsmith.cleaning.settings import CleaningSettings, Fault
from stepsmith.distributed.cores import parallel_map, workers_for
from stepsmith.reasoning import Parts, split
from stepsmith.records import BARE_STYLE, HEADED_STYLES, HEADINGS, Problem, Trace

_HEADING = re.compile(
    rf"\n[ \t#*_>\d.)-]{{0,12}}({'|'.join(HEADINGS)})[ \t*_]{{0,4}}(?::[*_]*|\r?(?=\n))", re.IGNORECASE
)
_ANSWER_STATEMENT = re.compile(
    r"(?:(?:so|thus|therefore|hence),? )?(?:the |my )?(?:final |correct )?answer(?: is|\W{0,3}:)"
    r"(?:(?!\b(?:because|since|as)\b)[^.\n])*|\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}?",
    re.IGNORECASE,
)
_ANSWER_MARKS = ("answer", "####", "\\boxed")
_CUT_SHORT = frozenset(
    {"length", "max_tokens", "max_output_tokens", "model_length", "context", "content_filter", "abort"}
)


@dataclass(frozen=True)
class Attempt:
    """A trace beside its problem: all that a filter may look at."""

    problem: Problem
    text: str
    """The whole trace, with any reasoning in think tags."""
    style: str
    finish_reason: str
    settings: CleaningSettings
    graders: Mapping[str, Grader]

    @classmethod
    def of(cls, trace: Trace, problem: Problem, settings: CleaningSettings, graders: Mapping[str, Grader]) -> Self:
        return cls(problem, trace.whole, trace.style, trace.finish_reason, settings, graders)

    @cached_property
    def verdict(self) -> Verdict:
        return grade_problem(self.text, self.problem, self.graders.get(self.problem.task))

    @cached_property
    def parts(self) -> Parts:
        return split(self.text)

    @cached_property
    def written(self) -> str:
        """The reasoning and the reply, without their markers."""
        reasoning, reply, _ = self.parts
        return f"{reasoning}\n\n{reply}" if reasoning else reply

    @cached_property
    def asked(self) -> str:
        """The question with its options, and all that came before it."""
        problem = self.problem
        earlier = (message.content for message in problem.history)
        return "\n".join([*earlier, problem.question, *(choice.text for choice in problem.choices)])

    @property
    def gradable(self) -> bool:
        return self.problem.verifiable or self.problem.task in self.graders


def _refused(attempt: Attempt) -> str | None:
    return attempt.text.strip() or "no reason was given" if attempt.finish_reason == "refused" else None


def _cut_off(attempt: Attempt) -> str | None:
    if attempt.finish_reason in _CUT_SHORT:
        return f"its finish reason is {attempt.finish_reason}"
    reasoning, reply, unfinished = attempt.parts
    if unfinished:
        return "its thinking never ends"
    return "no reply follows its thinking" if reasoning and not reply else None


def _no_answer(attempt: Attempt) -> str | None:
    if not attempt.gradable or attempt.verdict.correct or attempt.verdict.extracted is not None:
        return None
    return f"ends with {attempt.text[-60:]!r}"


def _wrong_answer(attempt: Attempt) -> str | None:
    if not attempt.gradable or attempt.verdict.correct or attempt.verdict.extracted is None:
        return None
    return f"{attempt.verdict.extracted!r} where the gold answer is {attempt.problem.answer!r}"


def _missing_section(attempt: Attempt) -> str | None:
    if attempt.style not in HEADED_STYLES:
        return None
    found = {name.title() for name in _HEADING.findall("\n" + attempt.written)}
    return ", ".join(f"no {name}" for name in HEADINGS if name not in found) or None


def _too_short(attempt: Attempt) -> str | None:
    if attempt.style == BARE_STYLE:
        return None
    least = attempt.settings.min_characters
    opening = attempt.written[: 60 + 2 * least].lower()
    # Most traces are settled by an opening that is longer than any headings and states no answer.
    if len("".join(opening.split())) >= least + 45 and not any(map(opening.__contains__, _ANSWER_MARKS)):
        return None
    reasoning, reply, _ = attempt.parts
    text = f"\n{reasoning}\n{reply[: closing_line_start(reply)]}"
    count = len("".join(_ANSWER_STATEMENT.sub("", _HEADING.sub("", text)).split()))
    if count >= least:
        return None
    return f"{count} characters of reasoning, under {least}"


FILTERS: dict[Fault, Callable[[Attempt], str | None]] = {
    "refused": _refused,
    "cut_off": _cut_off,
    "looping": lambda attempt: find_loop(attempt.written, attempt.asked),
    "no_answer": _no_answer,
    "wrong_answer": _wrong_answer,
    "false_step": lambda attempt: find_false_step(attempt.written, attempt.asked),
    "stray_characters": lambda attempt: find_stray(attempt.written, f"{attempt.asked}\n{attempt.problem.answer}"),
    "chatter": lambda attempt: find_chatter(
        attempt.parts, attempt.problem, attempt.asked, attempt.graders.get(attempt.problem.task)
    ),
    "missing_section": _missing_section,
    "too_short": _too_short,
}


def first_fault(attempt: Attempt) -> tuple[Fault, str] | None:
    """The first filter that is not skipped and finds something, with what it found."""
    for name, check in FILTERS.items():
        if name not in attempt.settings.skip and (detail := check(attempt)) is not None:
            return name, detail
    return None


def each_trace[Found](
    stage: str,
    check: Callable[[Trace, Problem], Found],
    traces: Sequence[Trace],
    problems: Sequence[Problem],
    graders: Mapping[str, Grader],
) -> list[Found]:
    """What `check` finds in each trace beside its problem, on all cores if there are many."""
    workers = workers_for(len(traces), users_code=bool(graders))
    found = parallel_map(lambda pair: check(*pair), zip(traces, problems, strict=True), workers)
    return list(tqdm(found, desc=stage, total=len(traces), unit=" traces", delay=2))
