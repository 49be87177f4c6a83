"""Plots about rates and time."""

from stepsmith.tasks.stories.amounts import Amount, dollars
from stepsmith.tasks.stories.plot import Plot, Quantity, Rule, casts
from stepsmith.tasks.stories.plots.common import FEW, SOME, compared, counted, measured

_FEEDING = Plot(
    5,
    casts(
        "owners | owner | use | uses | units | stuff | packs | pack | intro",
        "dogs | dog | eat | eats | cups | kibble | bags | bag | runs a kennel",
        "horses | horse | eat | eats | pounds | oats | sacks | sack | owns a stable",
        "cats | cat | eat | eats | ounces | cat food | cans | can | fosters cats",
        "plants | plant | need | needs | cups | water | jugs | jug | has a greenhouse",
        "workers | worker | drink | drinks | bottles | water | cases | case | manages a building site",
        "printers | printer | use | uses | sheets | paper | packs | pack | runs an office",
        "ovens | oven | burn | burns | logs | firewood | bundles | bundle | owns a pizzeria",
        "campers | camper | eat | eats | slices | bread | loaves | loaf | cooks at a summer camp",
    ),
    "{who} {intro}",
    {
        "count": Quantity(
            "{he} has {v} {owners}|there are {v} {owners}", "how many {owners} [does {he} have|are there]", SOME
        ),
        "one": Quantity(
            "each {owner} {uses} {v} {units} of {stuff} [a|per|every] day",
            "how many {units} of {stuff} does each {owner} {use} [a|per] day",
            SOME,
        ),
        "daily": Quantity(
            "the {owners} {use} {v} {units} of {stuff} [a|per|each] day[ in all| together]",
            "how many {units} of {stuff} do [they all|all the {owners}] {use} in [a|one] day",
            Amount(10, 60),
        ),
        "weekly": Quantity(
            "the {owners} {use} {v} {units} in a week",
            "how many {units} of {stuff} do [they|the {owners}] {use} [in a|per|each] week",
            Amount(70, 420, 7),
        ),
        "needed": Quantity(
            "{he} needs {v} {units} of {stuff} for that time",
            "how many {units} of {stuff} does {he} need[ for that time| in total|]",
            Amount(60, 600, 20),
        ),
        "packs": Quantity(
            "{he} needs {v} {packs}", "how many {packs} [does {he} need|must {he} buy|should {he} order]", Amount(2, 30)
        ),
        "cost": Quantity(
            "the {stuff} costs ${v} in all",
            "how much [does {he} spend on|will {he} pay for] [the |]{stuff}",
            dollars(20, 400),
        ),
        "supply": Quantity(
            "{he} has {v} {units} of {stuff} in stock", "how many {units} of {stuff} are in stock", Amount(60, 600, 12)
        ),
        "days": Quantity(
            "the stock lasts {v} days", "how many days [will|does] [the|{his}] [stock|supply] last", Amount(2, 30)
        ),
    },
    [
        Rule("count = n + m", "{he} had {n} {owners} and [just |recently |]got {m} more", n=SOME, m=FEW),
        Rule("one = n * m", "each {owner} {uses} {n} {units} of {stuff} {m} times a day", n=FEW, m=Amount(2, 4)),
        Rule("one = n * 2", "each {owner} {uses} {n} {units} of {stuff} twice a day", weight=0.5, n=FEW),
        Rule(
            "one = n + m",
            "each {owner} {uses} {n} {units} of {stuff} in the morning and {m} in the evening",
            n=FEW,
            m=FEW,
        ),
        Rule("daily = count * one"),
        Rule("weekly = daily * 7"),
        Rule("needed = daily * n", "{he} [is planning|wants enough|is stocking up] for {n} days", n=Amount(3, 30)),
        Rule(
            "needed = daily * part",
            "{he} [is planning|wants enough|is stocking up] for {n} weeks",
            ("n * 7", "that is {v} days"),
            n=FEW,
        ),
        Rule(
            "needed = daily * 30", "{he} wants enough for [the month of April|all of June|a 30-day month]", weight=0.4
        ),
        Rule("packs = needed / n", "[each|a|one] {pack} [holds|contains|has] {n} {units}", n=Amount(4, 40)),
        Rule("cost = packs * n", "[each|a|one] {pack} costs ${n}|{packs} cost ${n} each", n=dollars(2, 20)),
        Rule("supply = n * m", "{he} has {n} {packs} in stock with {m} {units} in each", n=SOME, m=Amount(10, 60)),
        Rule("days = supply / daily"),
    ],
    "weekly weekly needed needed packs packs cost cost days days",
    ["the supplier is {n} miles away"],
)

_TRAVEL = Plot(
    3,
    casts(
        "goes | go | units | intro | members",
        "drives | drive | miles | is on a road trip "
        "| on the highway, through the hills, along the coast, across the plain",
        "rides | ride | kilometers | is touring by motorbike | before lunch, after lunch, in the evening",
        "travels | travel | miles | is visiting family | by train, by bus, by ferry",
    ),
    "{who} {intro}",
    {
        "speed": Quantity(
            "{he} {goes} {v} {units} per hour {i}|{his} speed {i} is {v} {units} [per|an] hour",
            "what is {his} speed {i}",
            Amount(20, 70, 5),
        ),
        "time": Quantity(
            "{he} {goes} for {v} hours {i}|{he} spends {v} hours {i}", "how many hours does {he} {go} {i}", FEW
        ),
        "leg": Quantity(
            "{he} {goes} {v} {units} {i}", "how [far|many {units}] does {he} {go} {i}", Amount(40, 300, 10)
        ),
        "total": Quantity(
            "{he} {goes} {v} {units} in total {all}",
            "how [far|many {units}] does {he} {go} [in total|altogether]|what is the total distance {he} {goes}",
            Amount(150, 600, 10),
        ),
        "left": Quantity(
            "{he} has {v} {units} left to go",
            "how many {units} [does {he} have left|are left][ to go|]|how much farther does {he} have to go",
            Amount(20, 400),
        ),
        "more": Quantity(
            "the rest takes {v} hours", "how many [more |]hours does the rest of the trip take", Amount(2, 8)
        ),
    },
    [
        Rule("leg = speed * time", weight=0.6),
        Rule(
            "leg = n * m",
            "{he} {goes} {i} [for {m} hours at {n} {units} per hour|at {n} {units} an hour for {m} hours]",
            n=Amount(20, 70, 5),
            m=FEW,
        ),
        *compared(
            "leg",
            "{i} {he} {goes}",
            "{j}",
            measured("{units}", "farther", "less", "far"),
            Amount(10, 60, 5),
            weight=0.5,
        ),
        Rule("speed = speed_j + n", "{he} {goes} {n} {units} per hour faster {i} than {j}", n=Amount(5, 20, 5)),
        Rule("time = time_j * k", "{he} spends {k} as long {i} as {j}"),
        Rule("total = leg_sum"),
        Rule("left = n - total", "the whole [trip|journey|route] is {n} {units}[ long|]", n=Amount(300, 900, 50)),
        Rule("more = left / n", "{he} does the rest at {n} {units} per hour", n=Amount(20, 60, 10)),
    ],
    "total total total left left more",
    ["{he} takes {n} photos on the way"],
)

_COMMUTE = Plot(
    2,
    casts("place", "work", "college", "the gym", "the farm", "the hospital"),
    "{who} [drives|has to drive] to {place} and back[ regularly|]",
    {
        "way": Quantity(
            "{place} is {v} miles away|{he} lives {v} miles from {place}", "how far away is {place}", Amount(4, 40)
        ),
        "trip": Quantity("the round trip is {v} miles", "how many miles is the round trip", Amount(10, 80, 2)),
        "miles": Quantity(
            "{he} drives {v} miles a week", "how many miles does {he} drive [in a|each|per] week", Amount(60, 400, 20)
        ),
        "gallons": Quantity(
            "{he} uses {v} gallons a week", "how many gallons [of gas |]does {he} use [in a|each] week", Amount(3, 20)
        ),
        "cost": Quantity(
            "{he} spends ${v} a week on gas", "how much does {he} spend on gas [in a|each|per] week", dollars(10, 80)
        ),
        "hours": Quantity(
            "{he} drives for {v} hours a week", "how many hours does {he} spend driving each week", Amount(2, 12)
        ),
    },
    [
        Rule(
            "way = n + m",
            "the way to {place} is {n} miles of highway and {m} miles of side roads",
            n=Amount(5, 30),
            m=SOME,
        ),
        Rule("trip = way * 2", "{he} [takes the same road back|goes there and back by the same route]"),
        Rule("miles = trip * n", "{he} makes the round trip {n} [times|days] a week", weight=2, n=FEW),
        Rule(
            "miles = part + m",
            "each week {he} makes the round trip {n} times and drives another {m} miles on errands",
            ("trip * n", "the round trips come to {v} miles"),
            n=FEW,
            m=Amount(10, 60, 10),
        ),
        Rule(
            "gallons = miles / n",
            "{his} car [gets {n} miles per gallon|uses a gallon every {n} miles]",
            n=Amount(10, 40, 5),
        ),
        Rule("cost = gallons * n", "gas costs ${n} [a|per] gallon", n=dollars(2, 5)),
        Rule("hours = miles / n", "{he} averages {n} [miles per hour|mph]", n=Amount(20, 60, 10)),
    ],
    "miles gallons cost cost hours",
)

_CHORES = Plot(
    4,
    casts(
        "do | does | doing | intro | members",
        "clean | cleans | cleaning | is doing chores | window, rug, bedroom, mirror",
        "iron | irons | ironing | works at a laundry | shirt, curtain, jacket, tablecloth",
        "solve | solves | solving | has homework | math problem, riddle, physics problem, crossword",
        "paint | paints | painting | is redecorating | door, chair, wall, cabinet",
        "repair | repairs | repairing | has a workshop | clock, lamp, radio, toaster",
        "groom | grooms | grooming | works at a pet salon | poodle, terrier, cat, rabbit",
        "wrap | wraps | wrapping | helps in a gift shop | book, toy, vase, basket",
    ),
    "{who} {intro}",
    {
        "pace": Quantity(
            "each {i} takes {v} minutes|it takes [{him} |]{v} minutes to {do} [a|one|each] {i}"
            "|{he} can {do} a {i} in {v} minutes",
            "how many minutes does it take to {do} one {i}",
            Amount(3, 30),
        ),
        "count": Quantity(
            "{he} {does} {v} {i}s|{he} [has|needs] to {do} {v} {i}s", "how many {i}s does {he} {do}", SOME
        ),
        "each": Quantity(
            "the {i}s take {v} minutes|{he} spends {v} minutes {doing} {i}s",
            "how many minutes does {he} spend [on the|{doing}] {i}s",
            Amount(10, 90, 5),
        ),
        "total": Quantity(
            "the work takes {v} minutes in total",
            "how many minutes does [it all take|{he} spend {doing}[ in total|]]"
            "|how long does the work take, in minutes",
            Amount(60, 300, 30),
        ),
        "hours": Quantity(
            "the work takes {v} hours",
            "how many hours does [it all take|{he} spend {doing}]|how long does the work take, in hours",
            Amount(2, 6),
        ),
        "left": Quantity(
            "{he} has {v} minutes left", "how many minutes [does|will] {he} have [left|to spare]", Amount(5, 150)
        ),
    },
    [
        Rule("each = count * pace"),
        Rule(
            "each = n * m",
            "{he} {does} {n} {i}s[ that take {m} minutes each|, spending {m} minutes on each]",
            n=SOME,
            m=Amount(5, 30, 5),
        ),
        *compared("pace", "a {i} takes", "a {j}", measured("minutes", "longer", "less", "long"), SOME),
        Rule("count = count_j * k", "{he} {does} {k} as many {i}s as {j}s"),
        Rule("total = each_sum"),
        Rule("hours = total / 60"),
        Rule("left = n - total", "{he} has {n} minutes [available|before dinner]", n=Amount(60, 300, 30)),
        Rule(
            "left = part - total",
            "{he} has {n} hours [available|before dinner]",
            ("n * 60", "{he} has {v} minutes in all"),
            n=FEW,
        ),
    ],
    "total total total hours hours left left",
    ["{he} listens to {n} songs while working"],
)

_OUTPUT = Plot(
    3,
    casts(
        "make | makes | things | members",
        "print | prints | posters | the old printer, the new printer, the spare printer",
        "fill | fills | bottles | the first machine, the second machine, the third machine",
        "pump | pumps | gallons | the small pump, the large pump, the backup pump",
        "pack | packs | orders | the day crew, the night crew, the robot",
        "assemble | assembles | toys | the north line, the south line, the new line",
    ),
    "",
    {
        "each": Quantity(
            "{i} {makes} {v} {things} per hour|{i} can {make} {v} {things} [an|in an|every] hour",
            "how many {things} does {i} {make} [per|in an] hour",
            Amount(10, 90),
        ),
        "rate": Quantity(
            "together {all} {make} {v} {things} per hour",
            "how many {things} do they {make} together in [an|one] hour",
            Amount(30, 200, 10),
        ),
        "made": Quantity(
            "they {make} {v} {things} in that time",
            "how many {things} do they {make} [in that time|in total|altogether]",
            Amount(100, 1500, 50),
        ),
        "good": Quantity(
            "{v} {things} count in the end",
            "how many {things} [are left|remain][ in the end|]",
            Amount(100, 1500, 10),
            "made",
            "there are {v} {things}",
        ),
        "hours": Quantity(
            "the job takes {v} hours", "how many hours [does the job take|do they need] working together", Amount(2, 12)
        ),
    },
    [
        *compared("each", "in an hour {i} {makes}", "{j}", counted(), Amount(5, 30, 5)),
        Rule("each = n / m", "{i} {makes} {n} {things} in {m} hours", weight=0.4, n=Amount(40, 300, 20), m=FEW),
        Rule("each = n * 60", "{i} {makes} {n} {things} [per|a|every] minute", weight=0.3, n=Amount(2, 4)),
        Rule("each = n * 2", "{i} {makes} {n} {things} every [half hour|30 minutes]", weight=0.2, n=Amount(5, 40)),
        Rule("rate = each_sum"),
        Rule("made = rate * n", "they [all |][work|run] for {n} hours", weight=2, n=SOME),
        Rule(
            "made = rate * part",
            "they [work|run] {n} hours a day for {m} days",
            ("n * m", "they work for {v} hours"),
            n=SOME,
            m=FEW,
        ),
        Rule("good = good - n", "{n} of the {things} are [lost|wasted]", n=Amount(5, 60)),
        Rule(
            "good = good - part", "{p} of the {things} are [rejected|sent away]", ("good * p", "that is {v} {things}")
        ),
        Rule("hours = n / rate", "[the job is|they have] to {make} {n} {things}", n=Amount(120, 1200, 60)),
    ],
    "rate made made good hours hours",
)

_PACE = Plot(
    3,
    casts(
        "do | does | done | things | whole",
        "read | reads | read | pages | a book",
        "type | types | typed | lines | a report",
        "fold | folds | folded | napkins | an order",
        "peel | peels | peeled | potatoes | a batch",
        "lay | lays | laid | bricks | a wall",
        "grade | grades | graded | quizzes | a pile",
        "address | addresses | addressed | envelopes | a mailing",
    ),
    "{who} [is working through|has to finish] {whole}",
    {
        "size": Quantity(
            "{he} has {v} {things} to {do} in all|{he} has to {do} {v} {things}",
            "how many {things} did {he} have to {do} in all",
            Amount(60, 480, 12),
        ),
        "left": Quantity(
            "{he} has {v} {things} still to {do}",
            "how many {things} [does {he} have left|are left] to {do}",
            Amount(20, 400),
            "size",
            "{he} has {v} {things} left",
        ),
        "pace": Quantity(
            "{he} {does} {v} {things} per hour|{he} can {do} {v} {things} [in |]an hour",
            "how many {things} does {he} {do} per hour",
            Amount(10, 60),
        ),
        "hours": Quantity(
            "{he} needs {v} hours to finish",
            "how many hours [does {he} need|will it take {him}] to finish",
            Amount(2, 12),
        ),
        "minutes": Quantity(
            "{he} needs {v} minutes to finish", "how many minutes will it take {him} to finish", Amount(60, 240, 60)
        ),
        "days": Quantity("{he} needs {v} days to finish", "how many days will it take {him} to finish", Amount(2, 12)),
        "quota": Quantity(
            "{he} must {do} {v} {things} a day",
            "how many {things} [must {he}|does {he} need to] {do} [each|per] day",
            Amount(5, 80),
        ),
    },
    [
        Rule("size = n * m", "{he} has {n} sets of {m} {things} to {do}", n=SOME, m=Amount(10, 40)),
        Rule("left = left - n", "{he} has already {done} {n} {things}", n=Amount(10, 90)),
        Rule("left = left - n", "{he} {does} {n} [more |]{things} [today|after dinner|this morning]", n=Amount(10, 60)),
        Rule(
            "left = left - part", "{he} then {does} {f} of what is left", ("left * f", "{he} {does} {v} {things} then")
        ),
        Rule(
            "left = left - part",
            "{he} {does} {n} {things} a day for {m} days",
            ("n * m", "{he} {does} {v} {things} in those days"),
            n=Amount(5, 30),
            m=FEW,
        ),
        Rule("pace = n / m", "{he} can {do} {n} {things} in {m} hours", n=Amount(24, 180, 6), m=FEW),
        Rule(
            "pace = n * part",
            "{he} can {do} {n} {things} [in|every] {m} minutes",
            ("60 / m", "that happens {v} times in an hour"),
            n=SOME,
            m=Amount(5, 30, 5),
        ),
        Rule("hours = left / pace"),
        Rule("minutes = hours * 60"),
        Rule("days = hours / n", "{he} has {n} hours a day for it", n=Amount(2, 4)),
        Rule("quota = left / n", "{he} [wants|needs] to finish in {n} more days", n=SOME),
        Rule("quota = left / 7", "{he} has one week left to finish", weight=0.4),
    ],
    "left hours hours minutes days quota quota",
)

_HABITS = Plot(
    3,
    casts(
        "intro | members",
        "is a keen musician | the piano, the violin, singing, the drums",
        "trains hard | running, swimming, cycling, yoga",
        "is preparing for exams | math, history, biology, Spanish",
        "has several hobbies | gardening, painting, chess, knitting",
    ),
    "{who} {intro}",
    {
        "each": Quantity(
            "{he} spends {v} hours a week on {i}", "how many hours a week does {he} spend on {i}", Amount(2, 12)
        ),
        "week": Quantity(
            "{he} spends {v} hours a week on {all} together",
            "how many hours [a week does {he} spend on these|does {he} spend on {all} in a week]",
            Amount(6, 20),
        ),
        "total": Quantity(
            "{he} spends {v} hours on them in that time",
            "how many hours does {he} spend on them [in that time|in total]",
            Amount(20, 200),
        ),
        "cost": Quantity("the lessons cost ${v} in all", "how much does {he} pay[ in total|]", dollars(200, 2000)),
    },
    [
        Rule("each = n * m", "{he} spends {n} hours on {i} {m} [times|days] a week", n=Amount(2, 4), m=FEW),
        Rule("each = n * 7", "{he} spends {n} hours on {i} every day", weight=0.4, n=Amount(2, 3)),
        Rule(
            "each = n * 2",
            "{he} spends {n} hours on {i} on [Mondays and Fridays|both Saturday and Sunday]",
            weight=0.4,
            n=Amount(2, 4),
        ),
        Rule(
            "each = part / 60",
            "{he} spends {n} minutes on {i} {m} [times|days] a week",
            ("n * m", "{he} spends {v} minutes a week on {i}"),
            n=Amount(20, 90, 10),
            m=FEW,
        ),
        Rule("each = each_j * k", "{he} spends {k} as much time on {i} as on {j}", weight=0.6),
        Rule("each = each_j / 2", "{he} spends half as much time on {i} as on {j}", weight=0.3),
        Rule("week = each_sum"),
        Rule("total = week * n", "{he} [keeps this up|follows this schedule] for {n} weeks", n=SOME),
        Rule("cost = total * n", "{he} pays a teacher ${n} for each of those hours", n=dollars(10, 30, 5)),
    ],
    "week week total total cost",
)

PLOTS = (_FEEDING, _TRAVEL, _COMMUTE, _CHORES, _OUTPUT, _PACE, _HABITS)
