"""Faults of prose: broken characters, lapses into another script, and what a reply says beside its solution."""

import re

import regex

from stepsmith.answers.stopping import answer_end, may_stop
from stepsmith.answers.verifiers import Grader
from stepsmith.reasoning import Parts
from stepsmith.records import Problem

_UNUSUAL = re.compile(r"[^\t\n\r -~×÷’“”–—−]")
_BROKEN = regex.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd\u202a-\u202e\p{Co}\p{Cs}\p{Cn}]"
    # UTF-8 that was read as Latin-1 or Windows-1252. Physics writes operators as â† and Â†.
    r"|Â[\xa0-\xbf]|Ã[\xa0-\xbf€‚ƒ„…†‡ˆ‰Š‹Œ—–™]|â[€ˆ‰‚„]|â†[‘’“”]|ðŸ|ï¿½"
)
_OPERATOR_A = re.compile(r"Â(?![\xa0-\xbf])")
# Mathematics strings Greek letters together (αβγδ, Δμν) and borrows א, but only Greek words have accents.
_FOREIGN = regex.compile(
    r"[\p{L}--[\p{Latin}\p{Common}\p{Greek}א]]|\p{Greek}{2}[άέήίόύώ]|[άέήίόύώ]\p{Greek}{2}", regex.V1
)
# A trace may cite another language's words, and a question may ask for them.
_LANGUAGE = re.compile(
    r"\b(?:translat|transliterat|chinese|mandarin|cantonese|japanese|kanji|hiragana|katakana|korean|hangul|russian"
    r"|ukrainian|bulgarian|serbian|cyrillic|greek|arabic|persian|farsi|urdu|hebrew|yiddish|hindi|sanskrit|marathi"
    r"|nepali|bengali|punjabi|gujarati|tamil|telugu|kannada|malayalam|thai\b|khmer|burmese|tibetan|georgian|armenian"
    r"|amharic|unicode)",
    re.IGNORECASE,
)
_WRITING_SYSTEMS = [
    regex.compile("[" + "".join(rf"\p{{{script}}}" for script in system.split("+")) + "]")
    for system in regex.findall(
        r"\S+",
        """Han+Hiragana+Katakana+Hangul+Bopomofo Cyrillic Greek Arabic Hebrew Devanagari Bengali Gurmukhi
        Gujarati Oriya Tamil Telugu Kannada Malayalam Sinhala Thai Lao Tibetan Myanmar Khmer Georgian Armenian
        Ethiopic Mongolian Thaana Syriac Tifinagh Cherokee""",
    )
]

_CLOSING_LINE = re.compile(r"####[ *]*(?:final answer|(?=[-$(]?\d[\d,./]*(?<!\.)\)? *(?:\n|$)))", re.IGNORECASE)
_NEXT_TURN = re.compile(
    r"\n[ #*>]{0,6}((?:(?:next|new|another|bonus|practice|follow-up) )?"
    r"(?:q(?:uestion)?|problem|exercise|example|user|human|assistant)(?: ?#?\d+)?)\*{0,2} ?:[\s*]{0,9}"
)
_ASKS = re.compile(r"\?|^(?:find|solve|compute|calculate|evaluate|simplify)\b")
_ANSWERED = re.compile(r"answer is|answer\W{0,3}:|\\boxed|\na:|#### ?[-$]?\d")
_REMARK = re.compile(r"[^\d\n]*\d[\d,.]*(?:[ a-z]*[.!])? +([A-Z][a-z]*(?: [a-z]\S*){3}.*)")
_PLEASANTRIES = (
    *("hope this help", "hope that help", "hope it help", "hope this is helpful", "hope it is correct"),
    *("let me know if", "feel free to", "happy to help", "glad to help", "glad i could help"),
    *("anything else i can", "would you like me to", "would you like to try", "thanks for asking"),
    *("as an ai ", "as an ai,", "as a language model", "as a large language model", "great question"),
    *("here is another question", "here's another question", "here's another problem"),
)
_CONTROL_TOKEN = re.compile(
    r"<(?:\|(?:im_\w+|endoftext|eot_id|user|assistant)\||end_of_turn|｜(?:end▁of▁sentence|User|Assistant)｜)>"
)


def find_stray(text: str, asked: str) -> str | None:
    """The first character that has no business in a reply to `asked`, with its surroundings."""
    if not _UNUSUAL.search(text):
        return None
    for broken in _BROKEN.finditer(text):
        if broken[0] not in asked and not (broken[0] in ("Â²", "Â³", "Â·") and _OPERATOR_A.search(text)):
            return f"broken character in {_around(text, broken.start())}"
    foreign = dict.fromkeys(_FOREIGN.findall(text))
    if not foreign or _LANGUAGE.search(asked):
        return None
    expected = [system for system in _WRITING_SYSTEMS if system.search(asked)]
    for letters in foreign:
        if letters not in asked and not any(system.match(letters) for system in expected):
            place = text.index(letters)
            if not _LANGUAGE.search(text, max(0, place - 120), place):
                return f"another script in {_around(text, place)}"
    return None


def _around(text: str, place: int) -> str:
    return repr(text[max(0, place - 15) : place + 15])


def closing_line_start(text: str) -> int:
    """Where the last `####` line that states an answer starts; the text's length if there is none."""
    return max((line.start() for line in _CLOSING_LINE.finditer(text)), default=len(text))


def find_chatter(parts: Parts, problem: Problem, asked: str, grader: Grader | None = None) -> str | None:
    for token in _CONTROL_TOKEN.findall(parts.reasoning) + _CONTROL_TOKEN.findall(parts.reply):
        if token not in asked:
            return f"says {token!r}"
    reply = parts.reply.lower()
    for phrase in (*_PLEASANTRIES, "[inst]"):
        if phrase in reply and phrase not in asked.lower():
            return f"says {phrase!r}"
    return _next_turn(reply, asked) or (_after_the_answer(parts.reply, problem) if may_stop(problem, grader) else None)


def _next_turn(reply: str, asked: str) -> str | None:
    # Before any answer, "Question:" only restates the one that was asked.
    answered = _ANSWERED.search(reply) if _NEXT_TURN.search(reply) else None
    if not answered:
        return None
    asked = asked.lower()
    for turn in _NEXT_TURN.finditer(reply, answered.end()):
        label, said = turn[1], reply[turn.end() : turn.end() + 400].partition("\n\n")[0]
        line = said.partition("\n")[0].strip(" *")
        # The question may have numbered parts or speakers of its own, and "Q:" may be a point or a charge.
        expected = (
            (len(line) > 15 and line in asked) or f"{label}:" in asked or (label[-1].isdigit() and label in asked)
        )
        if not expected and (_ASKS.search(said) or not label.endswith(("q", "example"))):
            return f"goes on to {reply[turn.start() : turn.end() + 40].strip()!r}"
    return None


def _after_the_answer(reply: str, problem: Problem) -> str | None:
    closing = reply[closing_line_start(reply) :].rstrip()
    if problem.kind == "number" and (remark := _REMARK.match(closing)):
        return f"goes on after the answer: {remark[1][:60]!r}"
    if "\n" in closing and (end := answer_end(closing + "\n", problem.kind, problem.choices)) is not None:
        rest = closing[end - 1 :].partition("\n")[2]
        if re.search(r"\w\w", rest):
            return f"goes on after the answer: {rest.strip()[:60]!r}"
    return None
