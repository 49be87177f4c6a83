"""Majority votes, and how few samples decide one. Neither sees the gold answer or a verdict."""

from collections import Counter
from collections.abc import Sequence

from stepsmith.answers import texts
from stepsmith.answers.readers import READERS
from stepsmith.answers.rules import grader_for
from stepsmith.answers.verifiers import Grader, Verifier
from stepsmith.records import Kind, Problem


def ballots(
    answers: Sequence[str | None], problem: Problem, grader: Grader | None
) -> tuple[list[str | None], Kind | None]:
    """What each answer votes for, and the kind by which those are compared: None where they must be identical."""
    grader = grader_for(problem, grader)
    if isinstance(grader, Verifier):
        return [answer and grader.ballot_of(problem, answer) for answer in answers], None
    if grader and problem.kind == "text":  # The gist of a query or a program is not the end of its last line.
        return [answer and " ".join(answer.casefold().split()).rstrip(".;") for answer in answers], None
    return list(answers), problem.kind


def vote(answers: Sequence[str | None], kind: Kind | None) -> str | None:
    """The commonest of `answers`, as first given. A tie goes to the one that was given first."""
    tally = _tally(answers, kind)
    return max(tally, key=tally.__getitem__, default=None)


def support(answers: Sequence[str | None], kind: Kind | None) -> int:
    """How many of `answers` voted for the winner."""
    return max(_tally(answers, kind).values(), default=0)


def still_needed(answers: Sequence[str | None], k: int, kind: Kind | None) -> int:
    """The fewest further samples that could decide a vote of `k`: 0 once the rest cannot change it."""
    remaining = k - len(answers)
    counts = list(_tally(answers, kind).values()) or [0]
    leader = counts.index(max(counts))
    # The quickest way to a decision is for the leader to win every further sample. A rival that came
    # first wins a tie, so it counts one more; an answer not yet given is a rival with no votes.
    rival = max([0, *(count + (at < leader) for at, count in enumerate(counts) if at != leader)])
    shortfall = rival + remaining - counts[leader]
    return max(0, min(remaining, (shortfall + 1) // 2))


def _tally(answers: Sequence[str | None], kind: Kind | None) -> Counter[str]:
    """Votes for each group of equal answers, under its first member and in order of appearance."""
    if kind is None:
        return Counter(answer for answer in answers if answer is not None)
    reader = READERS[kind]
    firsts: dict[str, str] = {}
    tally: Counter[str] = Counter()
    for answer in answers:
        if answer is None:
            continue
        ballot = reader.normal(answer, ())
        if ballot is None:
            ballot = f"\0{answer}"
        elif kind == "text":
            ballot = texts.ballot(ballot)
        elif kind in ("number", "math") and ballot not in firsts:
            rivals = (seen for seen in firsts if seen[0] != "\0")
            ballot = next((seen for seen in rivals if reader.same(ballot, seen) or reader.same(seen, ballot)), ballot)
        tally[firsts.setdefault(ballot, answer)] += 1
    return tally
