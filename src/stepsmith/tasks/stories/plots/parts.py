"""Plots about a whole and its parts."""

from stepsmith.tasks.stories.amounts import Amount, dollars
from stepsmith.tasks.stories.plot import Plot, Quantity, Rule, casts
from stepsmith.tasks.stories.plots.common import FEW, SOME, compared, measured

_GROUPS = Plot(
    6,
    casts(
        "things | place | first | second | trait | lack | sets | set",
        "students | in the school | boys | girls | play an instrument | do not play an instrument | classes | class",
        "people | at the concert | children | adults | wear glasses | do not wear glasses | rows | row",
        "animals | at the shelter | cats | dogs | have been adopted | have not been adopted | rooms | room",
        "flowers | in the shop | roses | lilies | are white | are not white | buckets | bucket",
        "employees | at the company | managers | clerks | take the bus | do not take the bus | offices | office",
        "fruits | on the truck | peaches | pears | are ripe | are not ripe | crates | crate",
        "books | in the library | textbooks | novels | are on loan | are not on loan | cases | case",
        "passengers | on the train | tourists | commuters | have luggage | have no luggage | cars | car",
        "birds | on the farm | ducks | hens | are brown | are not brown | coops | coop",
    ),
    "[all of the|the] {things} {place} are [either |]{first} or {second}",
    {
        "total": Quantity(
            "there are {v} {things} {place}|there [is a total of|are altogether] {v} {things} {place}",
            "how many {things} are [there in total|{place}]",
            Amount(20, 300),
        ),
        "some": Quantity(
            "there are {v} {first}|{v} of the {things} are {first}",
            "how many {first} are [there|{place}]|how many of the {things} are {first}",
            Amount(6, 100),
        ),
        "rest": Quantity(
            "there are {v} {second}|the other {v} are {second}",
            "how many {second} are [there|{place}]|how many of the {things} are {second}",
            Amount(6, 200),
        ),
        "gap": Quantity(
            "the {second} outnumber the {first} by {v}", "how many more {second} than {first} are there", Amount(2, 150)
        ),
        "few": Quantity("{v} {first} {trait}", "how many [of the |]{first} {trait}", Amount(2, 40)),
        "others": Quantity("{v} {second} {trait}", "how many [of the |]{second} {trait}", Amount(2, 60)),
        "lacking": Quantity("{v} {second} {lack}", "how many [of the |]{second} {lack}", Amount(2, 100)),
        "without": Quantity("{v} {first} {lack}", "how many [of the |]{first} {lack}", Amount(2, 60)),
        "both": Quantity("{v} {things} {trait} in all", "how many [of the |]{things} {trait}", Amount(6, 100)),
        "neither": Quantity("{v} {things} {lack} in all", "how many [of the |]{things} {lack}", Amount(6, 200)),
        "percent": Quantity(
            "the {second} make up {v}% of the total",
            "what [percentage|percent] of the {things} are {second}",
            Amount(10, 90),
        ),
    },
    [
        Rule(
            "total = n * m", "there are {n} {sets} {place} with {m} {things} in each[ {set}|]", n=SOME, m=Amount(10, 40)
        ),
        Rule(
            "some = total * f", "{f} of [the|the|all the] {things} are {first}[ and the rest are {second}|]", weight=4
        ),
        Rule(
            "some = total / part",
            "there are {k} as many {second} as {first}",
            ("k + 1", "the whole is made of {v} equal parts"),
        ),
        Rule(
            "some = total / part * n",
            "the ratio of {first} to {second} is {n}[:| to ]{m}|there are {n} {first} for every {m} {second}",
            ("n + m", "the ratio has {v} parts"),
            n=Amount(2, 5),
            m=Amount(3, 9),
        ),
        Rule(
            "some = part / 2",
            "there are {n} more {second} than {first}",
            ("total - n", "without the extra {second} there are {v} {things}"),
            0.7,
            n=Amount(2, 30),
        ),
        Rule("rest = total - some"),
        Rule("gap = rest - some"),
        Rule("few = some * f", "{f} of the {first} {trait}"),
        Rule("others = rest * f", "{f} of the {second} {trait}"),
        Rule("lacking = rest - others"),
        Rule("without = some - few"),
        Rule("both = few + others"),
        Rule("neither = total - both"),
        Rule("percent = rest * 100 / total"),
    ],
    "rest rest some gap few others others lacking without both neither percent",
    ["they were counted {n} days ago"],
)

_SURVEY = Plot(
    3,
    casts(
        "things | verb | place | last | members",
        "students | chose | in a survey | something else | soccer, tennis, swimming, chess, hockey",
        "guests | ordered | at a wedding | something else | fish, steak, pasta, chicken, soup",
        "workers | came by | at a factory | some other means | bus, car, train, bicycle",
        "children | picked | at a party | another flavor | vanilla, chocolate, mint, lemon",
        "voters | voted for | in a village | another plan | the park, the pool, the bridge, the library",
    ),
    "",
    {
        "total": Quantity(
            "there were {v} {things} {place}", "how many {things} were there[ in total|]", Amount(40, 400, 20)
        ),
        "each": Quantity("{v} {things} {verb} {i}", "how many {things} {verb} {i}", Amount(4, 40)),
        "named": Quantity(
            "the groups for {all} have {v} {things} together",
            "how many {things} are in the groups for {all} together",
            Amount(20, 200),
        ),
        "rest": Quantity(
            "{v} {things} {verb} {last}|the remaining {v} {things} {verb} {last}",
            "how many [of the |]{things} {verb} {last}",
            Amount(4, 200),
        ),
        "gap": Quantity("{i} led {j} by {v} {things}", "how many more {things} {verb} {i} than {j}", Amount(2, 100)),
    },
    [
        Rule(
            "total = n + m",
            "there were two groups {place}, one of {n} {things} and one of {m}",
            n=Amount(20, 120, 10),
            m=Amount(20, 120, 10),
        ),
        Rule("each = total * f", "{f} of [all |]the {things} {verb} {i}", weight=5),
        Rule("each = each_j * k", "{k} as many {things} {verb} {i} as {j}"),
        Rule("each = each_j + n", "{n} more {things} {verb} {i} than {j}", n=SOME),
        Rule("named = each_sum"),
        Rule("rest = total - named"),
        Rule("gap = each - each_j"),
    ],
    "rest rest rest named gap",
)

_BUDGET = Plot(
    2,
    casts("members", "rent, food, transport, clothes, insurance", "groceries, bills, hobbies, travel, childcare"),
    "{who} [is making a budget|plans {his} spending carefully]",
    {
        "income": Quantity(
            "{he} earns ${v} a month|{his} monthly [salary|income] is ${v}",
            "how much does {he} earn [a|each] month",
            dollars(1000, 5000, 100),
        ),
        "each": Quantity(
            "{he} spends ${v} on {i}[| each month]", "how much does {he} spend on {i}", dollars(50, 600, 10)
        ),
        "spent": Quantity(
            "{he} spends ${v} in total on {all}",
            "how much does {he} spend on {all}[ together|] each month",
            dollars(400, 2000, 50),
        ),
        "saved": Quantity(
            "{he} has ${v} left each month",
            "how much [money |]does {he} have left [each month|at the end of the month]",
            dollars(100, 2000, 50),
        ),
        "year": Quantity(
            "{he} has ${v} left over in a year",
            "how much does {he} have left over in a [whole |]year",
            dollars(1200, 12000, 600),
        ),
    },
    [
        Rule("income = n * 4", "{he} gets 4 paychecks of ${n} each month", n=dollars(300, 1200, 50)),
        Rule("each = income * f", "{he} spends {f} of {his} income on {i}|{f} of {his} income goes to {i}", weight=4),
        Rule("each = each_j * k", "{he} spends {k} as much on {i} as on {j}"),
        Rule("each = each_j - n", "{he} spends ${n} less on {i} than on {j}", n=dollars(20, 200, 10)),
        Rule("spent = each_sum"),
        Rule("saved = income - spent"),
        Rule("year = saved * 12"),
    ],
    "spent saved saved saved year",
)

_RECTANGLE = Plot(
    1.5,
    casts(
        "thing | units | unit | cover | edge",
        "garden | feet | foot | turf | fencing",
        "patio | meters | meter | paving | railing",
        "room | feet | foot | carpet | trim",
        "field | yards | yard | seed | wire",
    ),
    "{who} has a rectangular {thing}",
    {
        "width": Quantity(
            "the {thing} is {v} {units} wide|its width is {v} {units}", "how wide is the {thing}", Amount(3, 20)
        ),
        "length": Quantity(
            "the {thing} is {v} {units} long|its length is {v} {units}", "how long is the {thing}", Amount(10, 40)
        ),
        "area": Quantity(
            "the area is {v} square {units}",
            "what is [its area|the area of the {thing}][ in square {units}|]",
            Amount(40, 400, 10),
        ),
        "around": Quantity(
            "the perimeter is {v} {units}",
            "what is the perimeter of the {thing}|how many {units} of {edge} does it take to go around it",
            Amount(30, 120, 2),
        ),
        "covering": Quantity(
            "covering it costs ${v}", "how much does it cost to cover the [whole |]{thing}", dollars(100, 2000)
        ),
        "edging": Quantity(
            "the {edge} costs ${v} in all", "how much does it cost to put {edge} all around it", dollars(100, 900)
        ),
    },
    [
        *compared("length", "its length is", "its width", measured("{units}", "more", "less", "much"), SOME, "width")[
            :5:2
        ],
        Rule("width = n * 2", "the {thing} is twice as wide as a shed that is {n} {units} wide", n=SOME),
        Rule("area = length * width"),
        Rule("around = (length + width) * 2"),
        Rule("covering = area * n", "{cover} costs ${n} per square {unit}", n=dollars(2, 9)),
        Rule("edging = around * n", "{edge} costs ${n} [per|a] {unit}", n=dollars(2, 12)),
    ],
    "area around covering edging",
)

_MIXTURE = Plot(
    3,
    casts(
        "things | place | has | members",
        "seats | in a hall | has | bench-style table, round table, long table, corner booth",
        "pages | on a reading list | has | novel, textbook, comic, magazine",
        "calories | in a picnic basket | contains | cookie, banana, carrot, cracker",
        "pounds | on a truck | weighs | crate, barrel, sack, parcel",
        "points | on a test | is worth | short question, long question, bonus question",
        "minutes | on a playlist | lasts | song, podcast, lecture",
        "liters | in a shed | holds | bucket, tank, jug, drum",
        "passengers | at a depot | carries | van, tram, shuttle, wagon",
    ),
    "",
    {
        "count": Quantity("there are {v} {i}s[| {place}]", "how many {i}s are there", SOME),
        "size": Quantity(
            "each {i} {has} {v} {things}|[a|one|every] {i} {has} {v} {things}",
            "how many {things} are there per {i}",
            Amount(3, 40),
        ),
        "each": Quantity(
            "the {i}s account for {v} {things}", "how many {things} do the {i}s account for", Amount(20, 200)
        ),
        "total": Quantity(
            "that makes {v} {things} in total",
            "how many {things} [is that|are there] [in total|altogether|in all]|what is the total number of {things}",
            Amount(50, 500),
        ),
        "gap": Quantity(
            "the {i}s exceed the {j}s by {v} {things}",
            "how many more {things} do the {i}s account for than the {j}s",
            Amount(2, 200),
        ),
    },
    [
        Rule("each = count * size", weight=0.7),
        Rule(
            "each = n * m", "there are {n} {i}s[ {place}|] and each [one |]{has} {m} {things}", n=SOME, m=Amount(3, 40)
        ),
        Rule("count = count_j * k", "there are {k} as many {i}s as {j}s"),
        Rule("count = count_j - n", "there are {n} fewer {i}s than {j}s", n=FEW),
        Rule("size = size_j * k", "a {i} {has} {k} as many {things} as a {j}"),
        Rule("size = size_j + n", "a {i} {has} {n} more {things} than a {j}", n=SOME),
        Rule("total = each_sum"),
        Rule("gap = each - each_j"),
    ],
    "total total total total gap",
)

PLOTS = (_GROUPS, _SURVEY, _BUDGET, _RECTANGLE, _MIXTURE)
