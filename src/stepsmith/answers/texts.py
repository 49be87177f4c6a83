"""Reading a `text` answer: words, or a list of words or numbers."""

import re
import unicodedata
from collections.abc import Sequence

from stepsmith.answers.prose import (
    NO_ANSWER,
    REFUSAL,
    Reading,
    closing_sentences,
    first_line,
    plain,
    sentences,
)
from stepsmith.records import Choice

_PUNCTUATION = " \t\r.,;:!?\"'“”‘’«»()[]{}*_`$。"
_SEPARATOR = re.compile(r",(?: and | then )?|;| -> |→|(?<=\d) (?=-?\d)")
_BULLET = re.compile(r"[ \t]{0,8}(?:[-*•]|\d{1,2}[.)]) +(\S.*)")
_STRESSED = re.compile(r"\*\*([^*\n]{1,200}+)\*\*(?!:)|[\"“]([^\"“”\n]{1,200}+)[\"”]")
_VERB = re.compile(
    r"(?:\b(?:is|are|was|were|be|becomes?|likes?|loves?|prefers?|has|have|wears?|owns?|holds?|gets?|gives?|"
    r"spells?|reads?|lives?|equals?|ends? up|chooses?)|\bit['’]s|:| =) "
    r"(?:(?:therefore|thus|then|now|also|called|named|in|at|on|with|the (?:word|letter|colou?r|name)s?)(?:,|:)? ){0,3}",
    re.I,
)
_ARTICLE = re.compile(r"^(?:the|an?) (?=\w\w)", re.I)
_CONNECTIVE = re.compile(r"^(?:so|therefore|thus|hence|finally)\b,? ", re.I)
_REASON = re.compile(r",? (?:because|since|which|as it|as the)\b|, (?:not|as)\b| \(| [-–—] ")
_DOUBT = re.compile(r"\b(?:or|not|neither)\b|n['’]t\b", re.I)


def read(text: str, choices: Sequence[Choice] = ()) -> Reading | None:
    """The words that follow a marker. A sentence stays whole, for the gold answer may be one."""
    line = first_line(text)
    if line.endswith(":"):
        text = text.partition(line)[2]
        line = first_line(text)
    if not text.partition("\n")[0].strip(" *\r") and _BULLET.fullmatch(line):
        bullets = map(_BULLET.fullmatch, text.strip().partition("\n\n")[0].split("\n"))
        line = ", ".join(bullet[1] for bullet in bullets if bullet)
    written = line.removeprefix("**").removesuffix("**").strip()
    parts = sentences(plain(line))
    # A full stop inside a name, as in "J. Smith", ends nothing.
    value = normal(parts[0] if parts and len(parts[0].rpartition(" ")[2]) > 2 else " ".join(parts))
    if value is None:
        return None
    return Reading(value, written, direct=not _VERB.search(value))


def read_unmarked(text: str, choices: Sequence[Choice] = ()) -> Reading | None:
    """What the last sentence asserts: "red" for "The colour is red."."""
    for sentence in closing_sentences(text)[:1]:
        stressed = [bold or quoted for bold, quoted in _STRESSED.findall(sentence)]
        closes = stressed and sentence.rstrip(_PUNCTUATION).endswith(stressed[-1].rstrip(_PUNCTUATION))
        sure = not _DOUBT.search(_REASON.split(sentence)[0])
        if not sure or REFUSAL.search(sentence):
            return NO_ANSWER
        alone = len(stressed) == 1 and (closes or "**" in sentence)
        written = gist(plain(stressed[0] if alone else sentence)).strip(_PUNCTUATION)
        if value := normal(written):
            return Reading(value, written, direct=False)
    return None


def normal(answer: str, choices: Sequence[Choice] = ()) -> str | None:
    """Lower case, single spaces, ", " between items, and no punctuation around them."""
    text = " ".join(unicodedata.normalize("NFKC", plain(answer)).casefold().replace("−", "-").split())
    if "," in text:
        head, _, last = text.rpartition(",")
        text = f"{head},{last if last.startswith(' and ') else last.replace(' and ', ', ')}"
    items = (re.sub(r"^\.(?=\d)", "0.", item.strip()).strip(_PUNCTUATION) for item in _SEPARATOR.split(text))
    return ", ".join(item for item in items if item) or None


def gist(sentence: str) -> str:
    """The part of a sentence that answers: what follows its last verb, or the name that it identifies."""
    clause = _CONNECTIVE.sub("", sentence.strip())
    verbs = list(_VERB.finditer(clause))
    if reason := _REASON.search(
        clause, verbs[0].end() if clause.lower().startswith("since") and verbs else 0
    ):
        clause = clause[: reason.start()]
        verbs = [verb for verb in verbs if verb.end() <= len(clause)]
    if verbs and not _DOUBT.search(clause):
        subject, rest = clause[: verbs[-1].start()].strip(), clause[verbs[-1].end() :]
        named = " " not in subject and subject.lower() not in ("", "it", "that", "this", "they", "he", "she")
        identifies = verbs[-1][0].strip() in ("is", "was") and re.match(r"the \w|\w+['’]s \w", rest)
        clause = subject if named and identifies else rest
    return _ARTICLE.sub("", clause)


def ballot(answer: str) -> str:
    """What answers that vote together have in common."""
    return (normal(gist(answer)) or answer).replace(" ", "")


def same(answer: str, gold: str) -> bool:
    """Whether `answer`, or its gist, is `gold`. Neither spacing nor a list's commas matter."""
    golds = (gold, _ARTICLE.sub("", gold))
    return any(
        said.replace(" ", "") == wanted.replace(" ", "") or _words(said, wanted) == _words(wanted, wanted)
        for said in (answer, normal(gist(answer)) or answer)
        for wanted in golds
    )


def _words(text: str, gold: str) -> list[str]:
    return (text.replace(" and ", " ") if "," in gold else text).replace(",", " ").split()
