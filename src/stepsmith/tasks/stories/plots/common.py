"""Rules that several plots share."""

from typing import NamedTuple

from stepsmith.tasks.stories.amounts import Amount, dollars
from stepsmith.tasks.stories.plot import Rule

FEW, SOME = Amount(2, 6), Amount(2, 12)


class Scale(NamedTuple):
    """The words in which two amounts are compared."""

    amount: str
    more: str
    less: str
    alike: str
    unit: str


def counted(things: str = "{things}") -> Scale:
    return Scale(
        "{n}", f"more {things} than", f"[fewer|fewer|less] {things} than", f"as many {things} as", f"{{v}} {things}"
    )


def measured(units: str, more: str, less: str, alike: str) -> Scale:
    return Scale(f"{{n}} {units}", f"{more} than", f"{less} than", f"as {alike} as", f"{{v}} {units}")


MONEY = Scale("${n}", "more than", "less than", "as much as", "${v}")


def compared(
    name: str, subject: str, other: str, scale: Scale, gap: Amount, base: str = "", weight: float = 1
) -> list[Rule]:
    """`subject` has more or less of `name` than `other` has of `base`, which by default is another member's."""
    amount, more, less, alike, unit = scale
    base = base or f"{name}_j"
    difference = (f"{base} * p", f"the difference is {unit}")
    forms = [
        (f"{base} + n", f"{amount} {more}", None, 0.2),
        (f"{base} - n", f"{amount} {less}", None, 0.16),
        (f"{base} * k", f"{{k}} {alike}", None, 0.26),
        (f"{base} * f", f"{{f}} {alike}", None, 0.14),
        (f"{base} * k + n", f"{amount} more than {{k}} {alike}", None, 0.06),
        (f"{base} * k - n", f"{amount} less than {{k}} {alike}", None, 0.06),
        (f"{base} / 2 + n", f"{amount} more than half {alike}", None, 0.03),
        (f"{base} + part", f"{{p}} {more}", difference, 0.06),
        (f"{base} - part", f"{{p}} {less}", difference, 0.03),
    ]
    return [
        Rule(f"{name} = {formula}", f"{subject} {words} {other}", via, weight * share, n=gap)
        for formula, words, via, share in forms
    ]


def spending(name: str) -> list[Rule]:
    """What may happen to the main character's money."""
    treat = "[lunch|a book|a haircut|snacks|a movie ticket|bus fare|a gift|groceries|a game|flowers]"
    return [
        Rule(
            f"{name} = {name} - n", f"{{he}} [then |also |][spends ${{n}} on|pays ${{n}} for] {treat}", n=dollars(3, 40)
        ),
        Rule(
            f"{name} = {name} - n",
            "{he} [gives|lends] ${n} to {his} [sister|brother|friend|cousin]|{he} donates ${n} to [charity|a shelter]",
            weight=0.6,
            n=dollars(5, 50, 5),
        ),
        Rule(
            f"{name} = {name} + n",
            "{his} [mother|father|aunt|uncle|grandmother] gives {him} [another |]${n}[ for {his} birthday|]"
            "|{he} [earns|gets] [another|an extra] ${n} [for|by] [washing cars|walking dogs|raking leaves]",
            weight=0.7,
            n=dollars(5, 60, 5),
        ),
        Rule(
            f"{name} = {name} - part",
            "{he} [also |then |]buys {n} [notebooks|drinks|tickets|sandwiches|comics] [at|for|that cost] ${m} each",
            ("n * m", "those cost ${v}"),
            n=FEW,
            m=dollars(2, 12),
        ),
        Rule(
            f"{name} = {name} - part",
            f"{{he}} spends {{f}} of [the money {{he}} then has|what {{he}} has at that point] on {treat}",
            (f"{name} * f", "{he} spends ${v} on that"),
        ),
        Rule(
            f"{name} = {name} / 2", "{he} [then |]gives half of what {he} has to {his} [son|niece|parents]", weight=0.3
        ),
    ]
