"""Plots in which people, days or kinds of thing are compared."""

from stepsmith.tasks.stories.amounts import Amount, dollars
from stepsmith.tasks.stories.plot import Plot, Quantity, Rule, casts
from stepsmith.tasks.stories.plots.common import FEW, MONEY, SOME, compared, counted, measured

_TOGETHER = "[in total|altogether|in all|together|combined]"
_SUMS = [Rule("total = each_sum"), Rule("gap = each - each_j")]
_MEAN = Rule("mean = total / members")

_PEOPLE = Plot(
    7,
    casts(
        "has | have | does | do | things | packs",
        "has | have | does | do | marbles | bags",
        "has | have | does | do | stickers | sheets",
        "has | have | does | do | baseball cards | packs",
        "owns | own | does | do | books | shelves",
        "owns | own | does | do | toy cars | cases",
        "collected | collect | did | did | seashells | buckets",
        "collected | collect | did | did | cans | bags",
        "picked | pick | did | did | apples | baskets",
        "picked | pick | did | did | strawberries | bowls",
        "baked | bake | did | did | muffins | trays",
        "sold | sell | did | did | raffle tickets | books",
        "planted | plant | did | did | tulips | rows",
        "caught | catch | did | did | fish | buckets",
        "bought | buy | did | did | pencils | boxes",
        "made | make | did | did | bracelets | sets",
        "found | find | did | did | eggs | baskets",
    ),
    "",
    {
        "each": Quantity(
            "{i} {has} {v} {things}",
            "how many {things} {does} {i} {have}|[find|calculate] the number of {things} [that |]{i} {has}",
            Amount(4, 90),
        ),
        "total": Quantity(
            f"the total for {{all}} is {{v}} {{things}}|{{all}} have {{v}} {{things}} {_TOGETHER}",
            f"how many {{things}} {{do}} [they|{{all}}] {{have}} {_TOGETHER}"
            "|[what is|calculate|find] the total number of {things}[ that they have|]",
            Amount(30, 240),
        ),
        "gap": Quantity(
            "{i} {has} {v} more {things} than {j} does in the end",
            "how many more {things} {does} {i} {have} than {j}|how many fewer {things} {does} {j} {have} than {i}",
            Amount(2, 90),
        ),
        "mean": Quantity(
            "an equal share is {v} {things}",
            "how many {things} would each of them get if they shared them all equally"
            "|what is the average number of {things} per person",
            Amount(4, 90),
        ),
        "short": Quantity(
            "they are {v} {things} short of their goal",
            "how many more {things} do they need[ to reach their goal|]",
            Amount(4, 150),
        ),
    },
    [
        *compared("each", "{i} {has}", "{j}", counted(), Amount(2, 25)),
        Rule(
            "each = n * m",
            "{i} {has} {n} {packs} [of {m} {things} each|with {m} {things} in each]",
            weight=0.15,
            n=Amount(2, 9),
            m=Amount(4, 20),
        ),
        Rule("each = n * 12", "{i} {has} {n} dozen {things}", weight=0.05, n=FEW),
        Rule("short = n - total", "[their goal is|together they are aiming for] {n} {things}", n=Amount(50, 400, 50)),
        *_SUMS,
        _MEAN,
    ],
    "each each each total total total total total gap mean short",
    ["they have been friends for {n} years", "there are {n} children on their street"],
    any_order=True,
)

_WEEKDAYS = "Monday, Tuesday, Wednesday, Thursday, Friday"
_DAYS = Plot(
    5,
    casts(
        "did | do | things | on | members | intro",
        f"read | read | pages | on | {_WEEKDAYS} | is reading a long novel",
        f"ran | run | laps | on | {_WEEKDAYS} | is training for a race",
        f"did | do | push-ups | on | {_WEEKDAYS} | has started exercising",
        f"sold | sell | cups of lemonade | on | {_WEEKDAYS} | has a lemonade stand",
        f"drove | drive | miles | on | {_WEEKDAYS} | went on a road trip",
        f"answered | answer | calls | on | {_WEEKDAYS} | works at a help desk",
        f"delivered | deliver | parcels | on | {_WEEKDAYS} | is a courier",
        "saw | see | birds | on | Friday, Saturday, Sunday | went birdwatching",
        "sold | sell | cars | in | January, February, March, April, May | works at a dealership",
        "wrote | write | letters | in | June, July, August, September | has many pen pals",
        "scored | score | points | in | the first game, the second game, the third game, the fourth game "
        "| plays basketball",
        "packed | pack | boxes | in | the morning, the afternoon, the evening | works in a warehouse",
        "harvested | harvest | pumpkins | in | the first week, the second week, the third week | has a small farm",
    ),
    "{who} {intro}",
    {
        "each": Quantity(
            "{he} {did} {v} {things} {on} {i}|{on} {i}[,|] {he} {did} {v} {things}",
            "how many {things} did {he} {do} {on} {i}",
            Amount(4, 80),
        ),
        "total": Quantity(
            "{he} {did} {v} {things} in total {on} {all}|over {all} {he} {did} {v} {things} in all",
            f"how many {{things}} did {{he}} {{do}} {_TOGETHER}|what is the total number of {{things}} {{he}} {{did}}",
            Amount(30, 240),
        ),
        "gap": Quantity(
            "{i} is ahead of {j} by {v} {things}",
            "how many more {things} did {he} {do} {on} {i} than {on} {j}",
            Amount(2, 80),
        ),
        "mean": Quantity(
            "the average is {v} {things}|the average over {all} is {v} {things}",
            "what is the average number of {things} {he} {did} {on} {all}",
            Amount(4, 80),
        ),
        "short": Quantity(
            "{he} still has to {do} {v} {things}",
            "how many more {things} [does {he} need to|must {he}] {do}[ to reach {his} goal|]",
            Amount(4, 150),
        ),
    },
    [
        *compared("each", "{on} {i} {he} {did}", "{on} {j}", counted(), Amount(2, 20)),
        Rule("short = n - total", "[{his} goal is|{he} wants] to {do} {n} {things}[ in all|]", n=Amount(50, 400, 10)),
        *_SUMS,
        _MEAN,
    ],
    "each total total total total gap mean short short",
    ["{he} is {n} minutes away from home", "{he} took a break of {n} minutes"],
    in_turn=True,
)

_KINDS = Plot(
    4,
    casts(
        "things | place | members",
        "marbles | in the jar | red marbles, blue marbles, green marbles, yellow marbles, white marbles",
        "animals | on the farm | cows, goats, pigs, horses, chickens",
        "animals | at the zoo | lions, monkeys, zebras, penguins, snakes",
        "flowers | in the garden | roses, tulips, daisies, lilies, sunflowers",
        "vehicles | in the parking lot | cars, trucks, vans, motorcycles, buses",
        "trees | in the park | oaks, pines, maples, birches, willows",
        "fruits | in the basket | apples, pears, oranges, bananas, plums",
        "people | at the fair | men, women, boys, girls",
        "books | on the shelf | novels, comics, cookbooks, atlases, biographies",
        "fish | in the pond | goldfish, carp, minnows, trout",
    ),
    "there are [several|different] kinds of {things} {place}",
    {
        "each": Quantity(
            "there are {v} {i}[| {place}]",
            "how many {i} are [there|{place}]|what is the number of {i}[ {place}|]",
            Amount(4, 80),
        ),
        "total": Quantity(
            "there are {v} {things} in total, counting the {all}|the {all} make {v} {things} in all",
            f"how many {{things}} are [there|{{place}}] {_TOGETHER}|[what is"
            f"|find] the total number of {{things}} {{place}}",
            Amount(30, 240),
        ),
        "gap": Quantity(
            "the {i} outnumber the {j} by {v}",
            "how many more {i} than {j} are [there|{place}]",
            Amount(2, 80),
        ),
    },
    [
        *compared("each", "there are", "[there are |]{j}", counted("{i}"), Amount(2, 20)),
        Rule("each = each_j * k", "the number of {i} is {k} the number of {j}", weight=0.15),
        Rule("each = each_j * f", "the number of {i} is {f} of the number of {j}", weight=0.1),
        Rule("each = each_j * n", "[there are {n} {i} for each of the {j}]", weight=0.1, n=FEW),
        *_SUMS,
    ],
    "each total total total gap",
    ["it took {n} minutes to count them"],
    any_order=True,
)

_AGES = Plot(
    2,
    [{}],
    "",
    {
        "each": Quantity(
            "{i} is {v} years old[ now||]|{i} is [currently |now |]{v}",
            "how old is {i}[ now| today|]|what is {i}'s [current |]age",
            Amount(4, 24),
        ),
        "total": Quantity(
            "the ages of {all} add up to {v} years",
            "what is the [sum|total] of their ages|what is the combined age of {all}",
            Amount(30, 90),
        ),
        "gap": Quantity(
            "{i} was born {v} years before {j}",
            "how many years older is {i} than {j}|how much younger is {j} than {i}",
            Amount(2, 30),
        ),
        "later": Quantity(
            "{i} will be {v} years old by then",
            "how old will {i} be [by then|at that time]",
            Amount(10, 30),
        ),
        "mean": Quantity("their average age is {v} years", "what is their average age", Amount(5, 40)),
    },
    [
        *compared("each", "{i} is", "{j}", measured("years", "older", "younger", "old"), SOME)[:6],
        Rule("each = n - m", "in {m} years[,|] {i} will be {n}[ years old|]", weight=0.12, n=Amount(15, 60), m=SOME),
        Rule("each = n + m", "{m} years ago[,|] {i} was {n}[ years old|]", weight=0.12, n=Amount(4, 40), m=SOME),
        Rule(
            "each = part * k - n",
            "in {n} years[,|] {i} will be {k} as old as {j}",
            ("each_j + n", "{j} will be {v} years old then"),
            0.15,
            n=SOME,
        ),
        Rule(
            "each = part * k + n",
            "{n} years ago[,|] {i} was {k} as old as {j}",
            ("each_j - n", "{j} was {v} years old then"),
            0.15,
            n=SOME,
        ),
        Rule("later = each + n", "{i} will [move abroad|buy a house|visit Japan|sail to Peru] in {n} years", n=SOME),
        *_SUMS,
        _MEAN,
    ],
    "each each each total total gap later later mean",
    ["they live {n} miles apart"],
    any_order=True,
)


def _sizes(weight: float, verb: str, rows: list[str]) -> Plot:
    return Plot(
        weight,
        casts("units | more | less | big | size | members", *rows),
        "",
        {
            "each": Quantity(
                f"{{i}} {verb} {{v}} {{units}}{' {big}' * (verb == 'is')}|the {{size}} of {{i}} is {{v}} {{units}}",
                "what is the {size} of {i}[ in {units}|]|how {big} is {i}[, in {units}|]",
                Amount(6, 90),
            ),
            "total": Quantity(
                "the total {size} of {all} is {v} {units}",
                "what is [their|the] [total|combined] {size}[ in {units}|]",
                Amount(40, 250),
            ),
            "gap": Quantity(
                "{i} exceeds {j} by {v} {units}",
                "how many {units} {more} is {i} than {j}|how much {more} is {i} than {j}",
                Amount(2, 90),
            ),
            "mean": Quantity("their average {size} is {v} {units}", "what is their average {size}", Amount(6, 90)),
        },
        [*compared("each", "{i} is", "{j}", measured("{units}", "{more}", "{less}", "{big}"), SOME), *_SUMS, _MEAN],
        "each each each total total total gap mean",
        any_order=True,
    )


_LENGTHS = _sizes(
    1.5,
    "is",
    [
        "feet | taller | shorter | tall | height | the oak, the pine, the flagpole, the tower, the barn",
        "inches | longer | shorter | long | length | the red ribbon, the blue ribbon, the gold ribbon, the pink ribbon",
        "miles | longer | shorter | long | length | the river trail, the hill trail, the lake trail, the forest trail",
        "minutes | longer | shorter | long | length | the cartoon, the quiz show, the news, the documentary",
        "meters | deeper | shallower | deep | depth | the well, the lake, the cave, the quarry",
    ],
)
_WEIGHTS = _sizes(
    1,
    "weighs",
    [
        "pounds | heavier | lighter | heavy | weight | the dog, the goat, the calf, the pig, the lamb",
        "kilograms | heavier | lighter | heavy | weight | the crate, the suitcase, the barrel, the trunk, the sack",
        "ounces | heavier | lighter | heavy | weight | the melon, the cabbage, the squash, the pineapple",
    ],
)

_SAVINGS = Plot(
    2,
    casts(
        "has | have | does | do | had",
        "has | have | does | do | have",
        "saved | save | did | did | saved",
        "earned | earn | did | did | earned",
        "raised | raise | did | did | raised",
        "spent | spend | did | did | spent",
    ),
    "",
    {
        "each": Quantity("{i} {has} ${v}", "how much [money |]{does} {i} {have}", dollars(10, 200, 5)),
        "total": Quantity(
            f"{{all}} {{had}} ${{v}} {_TOGETHER}",
            f"how much [money |]{{do}} [they|{{all}}] {{have}} {_TOGETHER}"
            f"|calculate the total amount that they {{had}}",
            dollars(50, 500, 5),
        ),
        "gap": Quantity(
            "{i} is ahead of {j} by ${v}", "how much more [money |]{does} {i} {have} than {j}", dollars(5, 200)
        ),
    },
    [*compared("each", "{i} {has}", "{j}", MONEY, dollars(4, 60)), *_SUMS],
    "each each total total total gap",
    any_order=True,
)

PLOTS = (_PEOPLE, _DAYS, _KINDS, _AGES, _LENGTHS, _WEIGHTS, _SAVINGS)
