"""Plots in which an amount goes up and down."""

from stepsmith.tasks.stories.amounts import Amount, dollars
from stepsmith.tasks.stories.plot import Plot, Quantity, Rule, casts
from stepsmith.tasks.stories.plots.common import FEW, SOME

_FRIEND = "[sister|brother|friend|neighbor|cousin|teacher|mother|uncle]"

_OWNING = Plot(
    7,
    casts(
        "things | thing | packs | pack | used | use | intro",
        "cookies | cookie | boxes | box | ate | eat | loves sweets",
        "candies | candy | bags | bag | ate | eat | went trick-or-treating",
        "oranges | orange | crates | crate | juiced | juice | visited an orchard",
        "stamps | stamp | albums | album | used | use | collects stamps",
        "crayons | crayon | packs | pack | broke | break | likes to draw",
        "balloons | balloon | bunches | bunch | popped | pop | was getting ready for a party",
        "eggs | egg | cartons | carton | cooked | cook | keeps hens",
        "marbles | marble | jars | jar | lost | lose | played at the park",
        "beads | bead | tubs | tub | used | use | makes jewelry",
        "tomatoes | tomato | baskets | basket | threw out | throw out | grows vegetables",
        "trading cards | card | packs | pack | lost | lose | joined a card club",
        "roses | rose | bouquets | bouquet | dried | dry | works for a florist",
    ),
    "{who} {intro}",
    {
        "start": Quantity(
            "{he} had {v} {things} at first|{he} [had|started with|began with] {v} {things}",
            "how many {things} did {he} [have at first|start with|have to begin with|have originally]",
            Amount(15, 120),
        ),
        "now": Quantity(
            "{he} has {v} {things} now|{he} [ended up with|was left with] {v} {things}|now {he} has {v} {things}",
            "how many {things} does {he} have [left|now|remaining]|how many {things} [did {he} end up with|are left]",
            Amount(5, 150),
            "start",
            "{he} had {v} {things}",
        ),
        "share": Quantity(
            "each of them got {v} {things}", "how many {things} did each [of them|one] [get|receive]", Amount(2, 30)
        ),
        "filled": Quantity("{he} filled {v} {packs}", "how many {packs} did {he} [fill|need]", Amount(2, 20)),
        "money": Quantity("{he} made ${v}", "how much [money |]did {he} [make|earn|get for them]", dollars(10, 300)),
    },
    [
        Rule(
            "start = n * m",
            "{he} [had|started with] {n} {packs} [of {m} {things} each|with {m} {things} in each[ {pack}|]]",
            weight=3,
            n=Amount(2, 9),
            m=Amount(6, 24),
        ),
        Rule("start = n * 12", "{he} [had|started with] {n} dozen {things}", n=FEW),
        Rule(
            "start = n + m",
            "{he} had {n} [large|old] {things} and {m} [small|new] ones",
            n=Amount(8, 60),
            m=Amount(8, 60),
        ),
        Rule(
            "now = now - n", "{he} [then |]{used} {n} [of them|{things}|of the {things}]", weight=1.5, n=Amount(2, 20)
        ),
        Rule(
            "now = now - n",
            f"{{he}} gave [{{n}} {{things}} to {{his}} {_FRIEND}|{{his}} {_FRIEND} {{n}} {{things}}|away {{n}}]",
            weight=1.5,
            n=Amount(2, 25),
        ),
        Rule("now = now + n", f"{{his}} {_FRIEND} gave {{him}} {{n}} more[ {{things}}|]", n=Amount(3, 30)),
        Rule(
            "now = now + n",
            "[later |the next day |]{he} [bought|found|got] [another {n}|{n} more] {things}",
            n=Amount(3, 40),
        ),
        Rule(
            "now = now / 2",
            f"{{he}} gave half of [all {{his}} {{things}}|what {{he}} had] to {{his}} {_FRIEND}",
            weight=0.6,
        ),
        Rule("now = now * 2", "{he} [then |]doubled {his} number of {things}", weight=0.2),
        Rule(
            "now = now - part",
            "{he} [then |]gave away {f} of [the {things} {he} had|what {he} had at that point]",
            ("now * f", "{he} gave away {v} {things}"),
            1.5,
        ),
        Rule(
            "now = now - part",
            "{he} gave {m} {things} [to each of {his}|each to] {n} [friends|classmates|cousins]",
            ("n * m", "{he} gave them {v} {things}"),
            n=FEW,
            m=SOME,
        ),
        Rule(
            "now = now - part",
            "{he} {used} {m} {things} [a|every|each] day for {n} days",
            ("n * m", "{he} {used} {v} {things} in those days"),
            0.7,
            n=FEW,
            m=FEW,
        ),
        Rule(
            "now = now + part",
            "{he} [bought|was given] {n} more {packs} [of|with] {m} {things} each",
            ("n * m", "{he} got {v} more {things}"),
            n=FEW,
            m=Amount(4, 20),
        ),
        Rule(
            "now = now - part",
            "{he} gave {n} {things} to {his} aunt and {k} as many to {his} grandfather",
            ("n + n * k", "{he} gave the two of them {v} {things}"),
            0.6,
            n=SOME,
        ),
        Rule(
            "share = now / n",
            "{he} [shared|divided|split] [the rest|all that {he} had] [equally|evenly] among {n} [children|friends]",
            n=Amount(2, 8),
        ),
        Rule(
            "filled = now / n",
            "{he} put [the rest|all that {he} had] into {packs} [of {n}|that hold {n} each]",
            n=Amount(3, 12),
        ),
        Rule(
            "money = now * n",
            "{he} sold [the rest|all that {he} had] [for ${n} each|at ${n} per {thing}]",
            n=dollars(1, 6),
        ),
        Rule("money = filled * n", "{he} sold each {pack} for ${n}", n=dollars(2, 15)),
    ],
    "now now now now now share filled money",
    ["{he} is {n} years old", "{he} also has {n} pets"],
)

_CROWD = Plot(
    3,
    casts(
        "things | place | left | came | sets",
        "passengers | on the train | got off | got on | groups",
        "people | in the museum | left | came in | tour groups",
        "birds | on the lake | flew away | landed | flocks",
        "cars | in the garage | drove out | drove in | convoys",
        "members | in the club | quit | joined | teams",
        "books | in the library | were borrowed | were returned | boxes",
        "bees | in the hive | flew out | flew in | swarms",
    ),
    "",
    {
        "start": Quantity(
            "there were {v} {things} {place} at first|[at the start |]there were {v} {things} {place}",
            "how many {things} were {place} [at first|at the start|originally]",
            Amount(30, 300),
        ),
        "now": Quantity(
            "there are {v} {things} {place} now|in the end there were {v} {things} {place}",
            "how many {things} [are {place} now|were {place} in the end|remain {place}]",
            Amount(10, 300),
            "start",
            "there were {v} {things} {place}",
        ),
    },
    [
        Rule(
            "start = n * f",
            "there is space for {n} {things} {place}, and at first {f} of it was taken",
            n=Amount(60, 400, 20),
        ),
        Rule("start = n * m", "at first there were {n} {sets} of {m} {things} {place}", n=SOME, m=Amount(5, 30)),
        Rule("now = now - n", "[then |later |after a while |]{n} {things} {left}", weight=1.5, n=Amount(3, 50)),
        Rule(
            "now = now + n",
            "[then |soon |an hour later |][{n} more|another {n}] {things} {came}",
            weight=1.5,
            n=Amount(3, 50),
        ),
        Rule(
            "now = now - n + m", "[next |at noon |]{n} {things} {left} and {m} {came}", n=Amount(3, 40), m=Amount(3, 40)
        ),
        Rule(
            "now = now - part", "then {f} of all the {things} [there |]{left}", ("now * f", "{v} {things} {left}"), 1.5
        ),
        Rule(
            "now = now + part",
            "the number of {things} [then |][grew|rose|increased] by {p}",
            ("now * p", "the increase was {v} {things}"),
        ),
        Rule("now = now + part", "{n} {sets} of {m} {things} {came}", ("n * m", "{v} {things} {came}"), n=FEW, m=SOME),
        Rule("now = now * 3", "the number of {things} [then |]tripled", weight=0.25),
        Rule("now = now / 2", "half of all the {things} {place} {left}", weight=0.5),
    ],
    "now",
)

_MEASURES = {
    "ribbon | inches | feet | wrapping a gift | bows | bow": 12,
    "rope | feet | yards | a swing | leashes | leash": 3,
    "flour | ounces | pounds | a cake | rolls | roll": 16,
    "milk | quarts | gallons | a pudding | cheeses | cheese": 4,
    "wire | centimeters | meters | a lamp | hooks | hook": 100,
}


def _measuring(row: str, factor: int) -> Plot:
    return Plot(
        0.5,
        casts("stuff | units | bigs | uses | portions | portion", row),
        "{who} is busy with a project",
        {
            "large": Quantity(
                "{he} has {v} {bigs} of {stuff}|{he} buys {v} {bigs} of {stuff}",
                "how many {bigs} of {stuff} did {he} start with",
                Amount(3, 15),
            ),
            "start": Quantity(
                "{he} starts with {v} {units} of {stuff}",
                "how many {units} of {stuff} did {he} start with",
                Amount(40, 300),
            ),
            "now": Quantity(
                "{he} has {v} {units} of {stuff} left",
                "how many {units} of {stuff} [does {he} have left|remain|are left]",
                Amount(5, 300),
                "start",
                "{he} has {v} {units}",
            ),
            "made": Quantity(
                "{he} can make {v} {portions} from the rest",
                "how many {portions} can {he} make from the rest",
                Amount(2, 30),
            ),
        },
        [
            Rule("large = n * m", "{he} buys {n} packages with {m} {bigs} of {stuff} in each", n=FEW, m=FEW),
            Rule(f"start = large * {factor}"),
            Rule("now = now - n", "{he} uses {n} {units} for {uses}", weight=2, n=Amount(4, 40)),
            Rule("now = now - n", "{n} {units} [go to waste|are spoiled]", n=SOME),
            Rule("now = now + n", "{he} finds another {n} {units}[ in a cupboard|]", n=Amount(4, 30)),
            Rule(
                "now = now - part",
                "{he} gives {f} of what {he} has to a friend",
                ("now * f", "{he} gives away {v} {units}"),
            ),
            Rule("made = now / n", "[each|one|a] {portion} [takes|needs|uses] {n} {units}", n=SOME),
        ],
        "now made",
    )


_CATERING = Plot(
    3,
    casts(
        "things | packs | pack | guests | event",
        "slices | pizzas | pizza | guests | a party",
        "hot dogs | packs | pack | players | a team picnic",
        "cupcakes | trays | tray | children | a birthday party",
        "pencils | boxes | box | students | an art class",
        "bottles | cases | case | runners | a fun run",
        "sheets | pads | pad | visitors | a workshop",
    ),
    "{who} is [organizing|in charge of|planning] {event}",
    {
        "invited": Quantity(
            "{he} [invites|expects] {v} {guests}", "how many {guests} did {he} [invite|expect]", Amount(8, 40)
        ),
        "guests": Quantity(
            "{v} {guests} come in the end",
            "how many {guests} come in the end",
            Amount(6, 40),
            "invited",
            "there are {v} {guests}",
        ),
        "needed": Quantity(
            "{he} needs {v} {things}", "how many {things} does {he} need[ in total|]", Amount(24, 150, 6)
        ),
        "packs": Quantity(
            "{he} needs {v} {packs}", "how many {packs} [does {he} need[ to buy|]|should {he} order]", Amount(2, 20)
        ),
        "cost": Quantity(
            "the {packs} cost ${v} in all", "how much [does {he} spend|will the {packs} cost]", dollars(20, 200)
        ),
        "bought": Quantity("{he} has bought {v} {things}", "how many {things} has {he} bought", Amount(50, 200, 10)),
        "spare": Quantity("{v} {things} are left over", "how many {things} [are|will be] left over", Amount(2, 80)),
    },
    [
        Rule("invited = n * m", "{he} [invites|expects] {n} groups of {m} {guests}", n=FEW, m=SOME),
        Rule(
            "invited = n + m",
            "{he} invites {n} {guests} from {his} town and {m} from the next town",
            n=Amount(4, 20),
            m=SOME,
        ),
        Rule("guests = guests - n", "{n} of the {guests} [cannot come|cancel|stay home]", n=FEW),
        Rule("guests = guests + n", "{n} [extra|more] {guests} [turn up|join]", n=FEW),
        Rule(
            "guests = guests - part",
            "then {f} of those still expected [drop out|fall sick]",
            ("guests * f", "{v} {guests} do not come"),
            0.6,
        ),
        Rule(
            "needed = guests * n",
            "[each|every one] of the {guests} [who come |][gets|will get|needs] {n} {things}",
            n=FEW,
        ),
        Rule(
            "packs = needed / n",
            "[each|a|one] {pack} has {n} {things}|there are {n} {things} [in a|per] {pack}",
            n=Amount(4, 12, 2),
        ),
        Rule("cost = packs * n", "[each|a|one] {pack} costs ${n}|{packs} [cost|are] ${n} each", n=dollars(3, 18)),
        Rule(
            "bought = n * m",
            "{he} has bought {n} {packs} [of|with] {m} {things} each",
            n=Amount(4, 15),
            m=Amount(6, 12, 2),
        ),
        Rule("spare = bought - needed"),
    ],
    "needed packs packs cost cost spare spare",
    ["it will last {n} hours"],
)

PLOTS = (_OWNING, _CROWD, _CATERING, *(_measuring(row, factor) for row, factor in _MEASURES.items()))
