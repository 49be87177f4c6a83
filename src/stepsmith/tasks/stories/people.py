"""The people in stories."""

_HE = """
Aaron Ahmed Alan Andre Arjun Ben Bruno Caleb Carlos Chen Colin Daniel Darius Diego Dmitri Eli Emeka Eric Farid Felix
Frank George Greg Hassan Henry Hugo Ian Isaac Ivan Jack Jamal James Javier John Jorge Kenji Kevin Kofi Leo Liam Luis
Marcus Mateo Max Miguel Mike Nathan Nikhil Noah Omar Oscar Paul Pedro Peter Rafael Raj Ryan Samuel Sean Simon Tariq Theo
Tim Tom Victor Walter Xavier Yusuf Zach
"""
_SHE = """
Abby Aisha Alice Amara Amy Ana Bella Beth Bianca Carla Chloe Clara Daisy Diana Elena Emily Emma Eva Fatima Fiona Grace
Hana Helen Imani Irene Isabel Jane Jasmine Jenny Julia Karen Kate Keiko Laura Leila Lily Lisa Lucy Maria Mary Maya Mei
Molly Nadia Naomi Nina Nora Olga Olivia Paula Priya Rachel Rita Rosa Ruth Sara Sofia Susan Tanya Tina Uma Vera Wendy
Yara Zoe
"""
PRONOUNS = ("he", "his", "him")
_FORMS = dict.fromkeys(_HE.split(), PRONOUNS) | dict.fromkeys(_SHE.split(), ("she", "her", "her"))
NAMES = tuple(_FORMS)
NAME = r"(?!(?:he|she|it|each|there|they|today|then)\b)(?-i:[A-Z][a-z]+)"
PATTERNS = {"who": NAME, "he": f"he|she|{NAME}", "his": "his|her", "him": "him|her"}


def pronoun(name: str, slot: str) -> str:
    return _FORMS.get(name, ("they", "their", "them"))[PRONOUNS.index(slot)]
