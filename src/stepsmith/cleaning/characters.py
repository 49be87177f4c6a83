"""Recognising broken characters, and lapses into a script that the question does not use."""

import re

import regex

_UNUSUAL = re.compile(r"[^\t\n\r -~×÷’“”–—−]")
_BROKEN = regex.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd\u202a-\u202e\p{Co}\p{Cs}\p{Cn}]"
    # UTF-8 that was read as Latin-1 or Windows-1252.
    r"|[ÂÃ][\xa0-\xbf€‚ƒ„…†‡ˆ‰Š‹Œ—–™]|â[€ˆ‰†‚„]|ðŸ|ï¿½"
)
# Mathematics borrows single Greek letters (π, Δt), so only a whole Greek word is foreign.
_FOREIGN = regex.compile(r"[\p{L}--[\p{Latin}\p{Common}\p{Greek}]]|\p{Greek}{4}", regex.V1)
_WRITING_SYSTEMS = [
    regex.compile("[" + "".join(rf"\p{{{script}}}" for script in system.split("+")) + "]")
    for system in regex.findall(
        r"\S+",
        """Han+Hiragana+Katakana+Hangul+Bopomofo Cyrillic Greek Arabic Hebrew Devanagari Bengali Gurmukhi
        Gujarati Oriya Tamil Telugu Kannada Malayalam Sinhala Thai Lao Tibetan Myanmar Khmer Georgian Armenian
        Ethiopic Mongolian Thaana Syriac Tifinagh Cherokee""",
    )
]


def find_stray(text: str, asked: str) -> str | None:
    """The first character that has no business in a reply to `asked`, with its surroundings."""
    if not _UNUSUAL.search(text):
        return None
    for broken in _BROKEN.finditer(text):
        if broken[0] not in asked:
            return f"broken character in {_around(text, broken.start())}"
    for letters in dict.fromkeys(_FOREIGN.findall(text)):
        if letters not in asked and not any(s.match(letters) and s.search(asked) for s in _WRITING_SYSTEMS):
            return f"another script in {_around(text, text.index(letters))}"
    return None


def _around(text: str, place: int) -> str:
    return repr(text[max(0, place - 15) : place + 15])
