"""Reading a `choice` answer, given by its label, by its text or by both."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from stepsmith.answers.prose import (
    NO_ANSWER,
    REFUSAL,
    TAIL,
    Reading,
    first_line,
    last_reading,
    plain,
    sentences,
)
from stepsmith.records import Choice

_TOKEN = re.compile(r"(?<![\w.])-?\d++(?:[.,]\d++)*+(?!\w)|\w++(?:['’]\w++)?|[+%<>=]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LETTERS = tuple(Choice(letter, "") for letter in ascii_uppercase)
_ARTICLES = ("a", "an", "the")
_OPENING = re.compile(
    r"(?:[\s*_\"'“(\[{<$:>#-]|\b(?:option|choice|letter|number|answer|therefore|thus|clearly|probably|"
    r"likely|most|definitely|indeed|actually|still|either|both|an?|the)\b){0,16}",
    re.I,
)
_NAMED = re.compile(r"\b(?:option|choice|letter|answer)s? [(\[]?$", re.I)
_CUED = re.compile(
    r"(?:\b(?:is|be|it['’]s|choose|pick|select|with|say|guess|think|believe|prefer|so|therefore|thus|hence|"
    r"leaves|leaving|out|not|n?or|and|but|than|n?either|both|only|maybe|perhaps|possibly|matches|gives|get|"
    r"for|to)|[,:/&→])[ *\"']{0,3}$",
    re.I,
)
_NOT_AN_ARTICLE = re.compile(
    r"(?! [a-z]| \d)| (?:is|was|because|since|as|and|n?or|but|which|seems|fits|matches|would|does|has|for|"
    r"not|given|due|based|after|if|when|(?:al)?though|so|with|in|on|from|that|th(?:e|is)|here|rather)\b"
)
_NOT_A_PRONOUN = re.compile(r"(?! [a-z])| (?:is|because|since|and|or)\b")
_DENIED_BEFORE = re.compile(
    r"(?:\bnot|n['’]t|\bcannot|\bneither|\bnor|\bthan|instead of|\bunlike|rul(?:es?|ing) out|tempted by|"
    r"eliminat\w{1,3}|\bexcept)(?: (?:be|an?|the|options?|choices?|by)){0,3}"
    r"(?:(?: \w,){0,3} \w,? (?:and|or)|(?: \w,){1,3}(?= \w*$)(?<!not \w,))? [(\[\"']?$",
    re.I,
)
_DENIED_AFTER = re.compile(
    r"[)\]\"']?(?:(?:, \w){0,3},? (?:and|or) \w)?(?: (?:is|are|was|would be|seems))?[ :(-]{1,3}"
    r"(?:(?:also|all|both|clearly) )?(?:wrong|incorrect|false|not\b|isn['’]t|aren['’]t|does ?n|can ?n|can['’]t|"
    r"ruled out|tempting|unlikely|no\b)",
    re.I,
)
_REJECTS = re.compile(r"\b(?:no|not|wrong|incorrect|false|unlikely|cannot)\b|n['’]t\b|[✗❌]", re.I)
_AFFIRMS = re.compile(
    r"(?:\b(?:is|be|seems)|[-–—:(.,])(?: (?:the|my|our|clearly|therefore|most|only)){0,3} ?"
    r"(?:correct|right\b(?! \w)|best (?:answer|choice|option|fit)|(?:right |final )?answer\b(?!:| is)|yes\b)"
    r"|[✓✔✅]|\bfits\b",
    re.I,
)
_PICKS = re.compile(r"\b(?:I|we)(?:['’]d|['’]ll| would| will)? (?:choose|pick|select|go with|say|guess)\b", re.I)
_JOINED = re.compile(
    r"[)\]\"'.$]{0,3}(?:,? ?\(?\b(?:or|and)\b,?| ?[/,&]|,? (?:but )?(?=maybe|possibly|perhaps))"
    r" ?(?:(?:maybe|possibly|perhaps|option|choice|an?|the) ){0,3}[(\[\"'$]?",
    re.I,
)
_GLOSS = re.compile(r"[)\]*.:,\s(\"'$–—-]{0,6}(?:(?:an?|the) )?", re.I)
_REASON = re.compile(r"\b(?:because|since|while|whereas|although|unlike)\b|, (?:and (?:it|they|we)|with)\b")
_BRACKETED_LABEL = re.compile(r"\((?:option |choice )?\w\)")
_BARE_LABEL = re.compile(r"[ *$]{0,4}(?:[A-J]|\([A-J]\))[ *$]{0,4}")
_RUN_TOGETHER = re.compile(r"(?<=[\u3040-\ud7af])(?=[A-Z])|(?<=[A-Z])(?=[\u3040-\ud7af])")
_COPULA = re.compile(r"\b(?:is|are|was|were|be)(?: (?:most likely|called|known as))?(?: an?| the| option)?:? [(\[\"]?$")
_TENTATIVE = re.compile(r"\b(?:if|whether|first|let|suppose|options|choices|tempting|might|could)\b|\?", re.I)
_CONCLUDES = re.compile(r"\b(?:so|therefore|thus|hence|however|actually|instead|leaves|overall|conclu\w+)\b", re.I)
_STEP = re.compile(r"^\s*\d{1,2}[.)] ")
_NONE = re.compile(r"\W{0,4}(?:none|neither|all) of\b|\W{0,4}none\W{0,4}$", re.I)


class _Mention(NamedTuple):
    start: int
    end: int
    label: str


def read(text: str, choices: Sequence[Choice]) -> Reading | None:
    """The option that follows a marker."""
    line = _spaced(first_line(text)[:TAIL])
    mentions = _mentions(line, choices)
    if line.endswith(":") and not (mentions and _opens(line, mentions[0])):
        line = _spaced(first_line(text.partition(":")[2])[:TAIL])
        mentions = _mentions(line, choices)
    if mentions and _opens(line, mentions[0]) and not _is_denied(line, mentions[0], stated=True):
        first = mentions[0]
        is_subject = not line.startswith(first.label, first.start) or line[first.start :][:2].isalpha()
        direct = not (is_subject and re.match(r" (?!because|since)[a-z]", line[first.end :]))
        return NO_ANSWER if _is_hedged(line, mentions) or _lists(text, choices) else _chose(first.label, direct)
    if REFUSAL.search(line) or _NONE.match(line) or re.fullmatch(r"\W{0,4}[A-W]\b(?:[).].*|\W{0,4})", line):
        return NO_ANSWER
    if not choices and not mentions and line.startswith("A ") and len(sentences(f"{line} So")) == 1:
        return _chose("A", direct=False)  # An option's text follows, and no sentence.
    return _in_sentence("".join(sentences(line)[:1]), choices)


def read_unmarked(text: str, choices: Sequence[Choice]) -> Reading | None:
    """The option that a response affirms, opens with, leaves standing or closes on."""
    if label := normal(text, choices):
        return _chose(label)
    lines = [line for line in plain(text[-TAIL:]).split("\n") if line.strip()]
    if len(lines) > 1 and _BARE_LABEL.fullmatch(lines[-1]) and not _BARE_LABEL.fullmatch(lines[-2]):
        # With a full stop, "D." may be the next item of a review that was cut off.
        label = normal(lines[-1].strip(" *$"), choices)
        if label and not label.isdecimal() and "\n\n" in text.rstrip()[-len(lines[-1]) - 8 :]:
            return _chose(label)
    reviews = {line: label for line in lines if (label := _leading_label(line, choices))}
    reviewed = len(set(reviews.values())) > 1
    affirmed = [
        reading
        for line in lines
        for sentence in ([line] if line in reviews else sentences(line))
        if (reading := _affirmed(sentence, choices))
    ]
    if affirmed:
        return affirmed[-1] if not reviewed or len(set(affirmed)) == 1 else NO_ANSWER
    opening = plain(first_line(text)[:TAIL])
    opens = _leading_label(opening, choices) or normal("".join(sentences("\n" + opening)[:1]), choices)
    if not reviewed and opens and (reading := read(opening, choices)):
        return reading
    if not reviewed and lines and lines[-1] in reviews:
        return read(lines[-1], choices)
    if reviewed and list(reviews.values()).count(reviews.get(lines[-1], "")) > 1:
        return read(lines[-1], choices)
    remarks = "\n".join(_STEP.sub("", line) for line in lines if not (reviewed and line in reviews))
    first = _stated_first(text, choices)

    def concluded(sentence: str, before: str) -> Reading | None:
        """After an answer, only a conclusion names another."""
        passing = first and first.value and not _CONCLUDES.search(sentence)
        return None if passing else _in_sentence(sentence, choices)

    if reading := last_reading(remarks, concluded) or first:
        return reading
    standing = {label for line, label in reviews.items() if not _REJECTS.search(line)}
    return _chose(standing.pop()) if reviewed and len(standing) == 1 else None


def normal(answer: str, choices: Sequence[Choice]) -> str | None:
    """The label that `answer` is, in any case and brackets, or of the one option whose text it is."""
    bare = answer.strip().strip("()[].").casefold()
    labels = [choice.label for choice in _or_letters(choices)]
    if answer in labels:
        return answer
    found = [label for label in labels if label.casefold() == bare]
    found = found or [c.label for c in choices if c.text.strip().strip("()[].").casefold() == bare]
    return found[0] if len(found) == 1 else None


def offered(sentence: str, choices: Sequence[Choice]) -> set[str]:
    """The labels of the options that `sentence` names, short of its reasons, and does not deny."""
    return {mention.label for mention in _upheld(_REASON.split(_spaced(sentence))[0], choices)}


def _or_letters(choices: Sequence[Choice]) -> Sequence[Choice]:
    """Rows that come without their options are taken to be lettered."""
    return choices or _LETTERS


def _spaced(line: str) -> str:
    """`line` without markup, and with a label set off from the letters of a script that has no spaces."""
    line = plain(line).removeprefix("\\text{").removeprefix("\\textbf{")
    return line if line.isascii() else _RUN_TOGETHER.sub(" ", line.translate(_FULL_WIDTH))


def _stated_first(text: str, choices: Sequence[Choice]) -> Reading | None:
    """The option that a response gives before it explains: "It is B. glass", or a line of its own out of turn."""
    first, second, third, *_ = *filter(str.strip, plain(text[:TAIL]).split("\n")), "", "", ""
    if first.rstrip().endswith(":") and _COPULA.search(first.rstrip(": \r") + " "):
        label = _leading_label(second, choices) or normal(second, choices)
        return _chose(label, direct=False) if label and not _leading_label(third, choices) else None
    if label := _leading_label(first, choices):
        out_of_turn = label != _or_letters(choices)[0].label and not label.isdecimal()
        alone = not _leading_label(second, choices) and not _REJECTS.search(first)
        return read(first, choices) if out_of_turn and alone else None
    sentence = "".join(sentences(first)[:1])
    mentions = _upheld(sentence, choices)
    if mentions and _COPULA.search(sentence, 0, mentions[0].start) and not _TENTATIVE.search(sentence):
        return _in_sentence(sentence, choices)
    return None


def _chose(label: str, direct: bool = True) -> Reading:
    return Reading(label, label, direct)


def _opens(line: str, mention: _Mention) -> bool:
    return bool(_OPENING.fullmatch(line, 0, mention.start))


def _leading_label(line: str, choices: Sequence[Choice]) -> str | None:
    """The label that heads `line` as it would an item of a list, or is all of it."""
    head = re.match(r"[\s*#>$-]{0,8}(?:(?i:option|choice) )?[(\[]?(\w{1,3})(?:[.):\]]|\$?\s*$| [-–—(])", line)
    label = normal(head[1], [Choice(choice.label, "") for choice in choices]) if head else None
    if head and label and label > "J" and not choices and not head[0].endswith(f"({label})"):
        return None
    if head and label and label.isdecimal() and line[head.end() :].strip():
        # Numbered steps look like numbered options, so the option's text has to follow.
        return label if any(m.label == label and m.end > head.end() for m in _mentions(line, choices)) else None
    return label


def _lists(text: str, choices: Sequence[Choice]) -> bool:
    """Whether `text` goes through the options line by line."""
    heads = [_leading_label(line, choices) for line in text.strip().split("\n", 2)[:2]]
    return len(heads) == 2 and all(heads) and heads[0] != heads[1]


def _mentions(line: str, choices: Sequence[Choice]) -> list[_Mention]:
    """Where `line` names options. A label and the text that follows it are one mention."""
    tokens = list(_TOKEN.finditer(line))
    words = [token[0].casefold() for token in tokens]
    labels = {choice.label.casefold(): choice.label for choice in _or_letters(choices)}
    if all(label.isdecimal() for label in labels):
        labels |= dict(zip("abcdefghij", labels.values(), strict=False))
    texts = []
    for choice in choices:
        wording = _TOKEN.findall(plain(choice.text).casefold())
        texts.append((wording[1:] if len(wording) > 1 and wording[0] in _ARTICLES else wording, choice))
    texts.sort(key=lambda text: -len(text[0]))
    mentions: list[_Mention] = []
    at = 0
    while at < len(tokens):
        start = tokens[at].start()
        found = [(w, c) for w, c in texts if w and w[0] == words[at] and w == words[at : at + len(w)]]
        # Options may differ only in case or punctuation, as genotypes and formulae do.
        exact = [(w, c) for w, c in found if len(w) == len(found[0][0]) and line.startswith(c.text, start)]
        wording, option = (exact or found)[0] if found else ([], None)
        length = max(1, len(wording))
        end = tokens[at + length - 1].end()
        if option and mentions and _glosses(line, mentions[-1], start, option):
            mentions[-1] = mentions[-1]._replace(end=end)
        elif length == 1 and words[at] in labels and _is_label(line, tokens[at], bool(choices) or words[at] < "k"):
            mentions.append(_Mention(start, end, labels[words[at]]))
        elif option:
            mentions.append(_Mention(start, end, option.label))
        at += length
    return mentions


def _glosses(line: str, mention: _Mention, start: int, option: Choice) -> bool:
    """Whether an option's text at `start` spells out `mention`, rather than being next in a list."""
    gap = _GLOSS.fullmatch(line, mention.end, start)
    return gap is not None and (mention.label == option.label or "," not in gap[0])


def _is_label(line: str, token: re.Match[str], likely: bool) -> bool:
    """Whether a token that is spelled like a label is one, and not an article, a unit or a name."""
    before, after = line[max(0, token.start() - 16) : token.start()], line[token.end() : token.end() + 16]
    if _NAMED.search(before) or (before.endswith(("(", "[")) and after.startswith((")", "]"))):
        return True
    if not likely:  # Few questions have more than ten options, and many have an X or a T.
        return token[0].isupper() and token[0] == line.strip(" .")
    if re.match(r"-\w|\.\w| ?[=°%^]|\\", after):
        return False
    if not (_OPENING.fullmatch(line, 0, token.start()) or _CUED.search(before)):
        return after.startswith(")") and "(" not in before
    if token[0] == "I":
        return bool(_NOT_A_PRONOUN.match(after))
    if token[0] == "a":
        return not re.match(r" (?!or\b|because\b)\W{0,2}\w", after)
    return (token[0].isupper() and token[0] != "A") or bool(_NOT_AN_ARTICLE.match(after))


def _is_hedged(line: str, mentions: list[_Mention]) -> bool:
    if len(mentions) < 2 or mentions[0].label == mentions[1].label:
        return False
    joined = _JOINED.fullmatch(line, mentions[0].end, mentions[1].start)
    echoed = len(mentions) > 2 and re.fullmatch(r"[\s).;(]*", line[mentions[0].end : mentions[1].start])
    return bool(joined or echoed) and not _DENIED_AFTER.match(line, mentions[1].end)


def _upheld(sentence: str, choices: Sequence[Choice]) -> list[_Mention]:
    return [
        mention
        for mention in _mentions(sentence, choices)
        if not _DENIED_BEFORE.search(sentence[max(0, mention.start - 32) : mention.start])
        and not _is_denied(sentence, mention, stated=bool(_COPULA.search(sentence, 0, mention.start)))
    ]


def _is_denied(line: str, mention: _Mention, stated: bool) -> bool:
    """After "the answer is", "(B) False" and "B not guilty" go on to the option's own text."""
    denial = _DENIED_AFTER.match(line, mention.end)
    return denial is not None and (not stated or bool(re.search(r"\b(?:is|are|was|be|seems)\b", denial[0])))


def _in_sentence(sentence: str, choices: Sequence[Choice]) -> Reading | None:
    mentions = _upheld(sentence, choices)
    if not mentions:
        return None
    if _COPULA.search(sentence, 0, mentions[0].start) and re.match(r"[).] (?!or|and)", sentence[mentions[0].end :]):
        # In "it is C) Both A and B", the option's own text names others.
        mentions = [m for m in mentions if sentence.startswith((")", ". "), m.end)]
    if len(labels := list(_BRACKETED_LABEL.finditer(sentence))) == 1:
        mentions = [m for m in mentions if m.start < labels[0].end() and m.end > labels[0].start()] or mentions
    if reason := _REASON.search(sentence, mentions[0].end):
        mentions = [mention for mention in mentions if mention.start < reason.start()]
    if conclusion := re.search(r"\b(?:so|therefore|thus|hence|but it is)\b", sentence[mentions[0].end :]):
        mentions = [m for m in mentions if m.start >= mentions[0].end + conclusion.end()] or mentions
    return _chose(mentions[0].label, direct=False) if len({m.label for m in mentions}) == 1 else NO_ANSWER


def _affirmed(sentence: str, choices: Sequence[Choice]) -> Reading | None:
    if pick := _PICKS.search(sentence):
        return _in_sentence(sentence[pick.end() :], choices)
    if (verdict := _AFFIRMS.search(sentence)) and not sentence.endswith("?"):
        if label := _leading_label(sentence, choices):
            return _chose(label, direct=False)
        return _in_sentence(sentence[: verdict.start()], choices)
    return None
