"""What is left of a question's wording once its instructions and its disguise are taken off."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence

import regex

# A question that ends in a formula often has no full stop before the instruction.
_BREAK = re.compile(
    r"\s(?:(?<=\n)|(?<=[.?!:].)|(?<=[.?!:][\"”'$)*].)|(?<=[^\sa-zA-Z,].)(?=[A-Z(\"<][a-zA-Z'’/|:])"
    r"|(?=Let['’]s |Please |Put ))\s*+"
    r"|(?<=[。？！：])|(?<=\\\])|(?<=[^\s$]\$\$)|(?=<[/|])|(?<=[a-z|]>)"
)
_INSTRUCTS = re.compile(
    r"step[- ]by[- ]step|step at a time|\\boxed|####|</?(?:think|answer)>|\b(?:let'?s|please) (?:think|reason|solve)"
    r"|\b(?:final|your|only the|just the) (?:\w+ )?(?:answer|result|response|reply|solution|reasoning|work|steps)"
    r"|\b(?:solve|answer|read|consider|given|below is|here is|work through) (?:the|this|an?|each) (?:[\w-]+ ){0,4}"
    r"(?:problem|question|exercise|task|instruction)|\bwrite a response|\bthe (?:last|final) line|chain.of.thought"
    r"|\b(?:think|reason) (?:carefully|through|about|first|deeply|hard)|reasoning process|\bbe (?:concise|brief)"
    r"|\b(?:you are|you're|act as) [\w ,'-]{0,60}(?:assistant|tutor|teacher|expert|mathematician|solver|model|\bai\b)"
    r"|\bthe (?:user|assistant) (?:asks|first|solves)|between (?:a )?user and|answer to the problem|on its own line"
    r"|一步一步|逐步|最终答案|(?:回答|解答|解决)(?:以下|下列|下面)"
)
_LABEL = re.compile(
    r"[\W_]*+(?:(?:math |the )?(?:problem|question|q|a|answer|solution|user|human|assistant|system|instruction|response"
    r"|input|output|task|solve|solve this|/?inst|im_start|im_end|问题|题目|请回答)(?: #?\d+)?[\W_]*+)?"
)
_CONTENT = re.compile(r"\?|[\w)}] ?[=+^] ?[\w(\\{]|\d ?[-*/] ?\d|\\(?!boxed|text|n\b)[a-z]|\$[^\s$\\]{1,20}\$")
_DIGIT = re.compile(r"\d")
_LONGEST = 400

Phrase = tuple[str, ...]
_INVISIBLE = regex.compile(r"[\p{Mn}\p{Cf}]")
# Thai, Lao, Japanese and Chinese put no spaces between words, so each character stands for one.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W\d_{_UNSPACED}]+|[{_UNSPACED}]")
_TOKEN = re.compile(rf"{_WORD.pattern}|\d+|\S")
_MARKUP = re.compile(
    r"\[asy\](?:(?!\[/?asy\]).)*+\[/asy\]|\\(?:begin|end)\{\w{1,20}\*?\}|\\[a-z]+", re.DOTALL | re.IGNORECASE
)
_FORMULA = re.compile(r"[\\^_=<>]|\$[a-zA-Z(]|\b[a-z] ?[-+*/(] ?[a-z\d]\b")
_FORMULA_PIECE = re.compile(r"\\[a-z]+|[a-z]+|\d+|[-+*/^_=<>|!(]")
_LAYOUT = frozenset({r"\left", r"\right", r"\displaystyle", r"\text", r"\quad"})
_NUMBER = re.compile(r"\d+")
_APOSTROPHE = re.compile(r"['’](?<=\w.)(?=\w)")
_HYPHENATED = re.compile(r"\b[a-z]{2,}(?:-[a-z]{2,})+")
_PROSE_MARKS = re.compile(
    r"""[?"“”。]|[$](?=\d)|[.,;:!%'’](?<=[^\W_].)[.,;:!'’]*(?=[\s"”]|$)|-(?<=[a-z]{2}-)(?=[a-z]{2})"""
)
# What changes along with the names and numbers.
_INTERCHANGEABLE = frozenset(
    re.findall(
        r"\w+",
        """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
        sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred
        thousand million b c d e f g h j k l m n o p q r s t u v w x y z
        half twice thrice he she they him her them his hers their himself herself""",
    )
)


def sentences(text: str) -> list[str]:
    return [sentence for part in _BREAK.split(text) if (sentence := part.strip())]


def _instructs(sentence: str) -> bool:
    if len(sentence) > _LONGEST:
        return False
    sentence = sentence.lower().replace("’", "'")
    if _LABEL.fullmatch(sentence):
        return True
    if _CONTENT.search(sentence) or (_DIGIT.search(sentence) and "answer" not in sentence):
        return False
    return bool(_INSTRUCTS.search(sentence))


def without_instructions(parts: list[str], known: Container[str] = ()) -> list[str]:
    """The sentences from the first to the last that is neither a usual instruction nor a `known` one."""
    start, end = 0, len(parts)
    while start < end and (parts[start] in known or _instructs(parts[start])):
        start += 1
    while start < end and (parts[end - 1] in known or _instructs(parts[end - 1])):
        end -= 1
    return parts[start:end]


def words(text: str) -> list[str]:
    """The words in lower case, without numbers, pronouns, variables or markup."""
    return [word for word in _WORD.findall(_prose(text).casefold()) if word not in _INTERCHANGEABLE]


def nameless_words(text: str) -> list[str]:
    """The `words`, with an empty one for each that could be a name, or has a hyphen that may be left out."""
    text = _HYPHENATED.sub("Name", _prose(text))
    found = [word for word in _WORD.findall(text) if word.casefold() not in _INTERCHANGEABLE]
    capitals_tell = 4 * sum(word[0].isupper() for word in found) < 3 * len(found)
    return ["" if capitals_tell and word[0].isupper() else word.casefold() for word in found]


def tokens(text: str) -> list[str]:
    """Everything but case, spacing and the punctuation of prose. Numbers, operators and grids stay."""
    return _TOKEN.findall(_PROSE_MARKS.sub(" ", _plain(text).casefold()))


def numbers(text: str) -> Phrase:
    return tuple(_NUMBER.findall(text))


def formula_phrases(text: str) -> set[Phrase]:
    """The shape of any formulas, in runs of three symbols. Every number is the same symbol."""
    if not _FORMULA.search(text):
        return set()
    pieces = _FORMULA_PIECE.findall(_plain(text).casefold().replace(r"\dfrac", r"\frac"))
    shape = ["0" if p.isdigit() else "" if len(p) > 1 and p.isalpha() else p for p in pieces if p not in _LAYOUT]
    return {phrase for phrase in phrases(shape, 3) if all(phrase)}


def spaced(parts: Sequence[str]) -> str:
    """A text in which `in` finds only whole parts."""
    return f" {' '.join(parts)} "


def phrases(parts: Sequence[str], length: int) -> Iterator[Phrase]:
    return zip(*(parts[start:] for start in range(length)), strict=False)


def _prose(text: str) -> str:
    return _plain(_MARKUP.sub(" ", text) if "\\" in text or "[" in text else text)


def _plain(text: str) -> str:
    """Without accents, apostrophes, invisible characters and typographic variants."""
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKD", text))
    return _APOSTROPHE.sub("", text)
