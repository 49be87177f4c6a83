"""Plots about buying, earning and saving."""

from stepsmith.tasks.stories.amounts import Amount, dollars
from stepsmith.tasks.stories.plot import Plot, Quantity, Rule, casts
from stepsmith.tasks.stories.plots.common import FEW, MONEY, SOME, compared, spending

_SHOPPING = Plot(
    8,
    casts(
        "errand | members",
        "goes shopping for clothes | shirt, hat, belt, jacket, sweater",
        "needs school supplies | notebook, pen, folder, ruler, marker",
        "orders lunch for some friends | burger, salad, soda, taco, milkshake",
        "stops at the bakery | cake, pie, bagel, donut, muffin",
        "goes to the market | melon, pineapple, cabbage, mango, pumpkin",
        "is planning a party | balloon, banner, candle, pizza, party hat",
        "visits the hardware store | hammer, lock, hinge, light bulb, bucket",
        "is buying presents | puzzle, doll, kite, board game, book",
        "is at the garden center | fern, rose, flower pot, seed packet, shovel",
        "coaches a team | ball, helmet, jersey, bat, whistle",
    ),
    "{who} {errand}",
    {
        "price": Quantity(
            "each {i} costs ${v}|[a|one] {i} [costs|is|sells for] ${v}|{i}s [cost|are] ${v} [each|apiece]"
            "|the price of a {i} is ${v}",
            "how much does [each|one|a] {i} cost|what is the price of [one|a] {i}",
            dollars(2, 20),
        ),
        "count": Quantity(
            "{he} buys {v} {i}s|{he} [gets|wants|picks out|orders] {v} {i}s", "how many {i}s does {he} buy", SOME
        ),
        "cost": Quantity(
            "the {i}s cost ${v} in all|{he} [spends ${v} on|pays ${v} for the] {i}s",
            "how much does {he} [spend on|pay for] the {i}s",
            dollars(6, 60),
        ),
        "total": Quantity(
            "the total cost is ${v}|{his} purchases come to ${v}",
            "how much [money |]does {he} [spend|pay][ in total| altogether| in all|]"
            "|what is the total cost[ of {his} order|]",
            dollars(20, 150),
        ),
        "bill": Quantity(
            "the final bill is ${v}|in the end {he} pays ${v}",
            "how much does {he} [end up paying|pay in the end|have to pay]|what is {his} final bill",
            dollars(20, 150),
            "total",
            "the bill is ${v}",
        ),
        "change": Quantity(
            "{he} gets ${v} in change", "how much change does {he} [get|receive|get back]", dollars(2, 90)
        ),
        "left": Quantity(
            "{he} has ${v} left",
            "how much [money |][does {he} have left|will {he} have left[ over|]|is left]",
            dollars(2, 150),
        ),
        "short": Quantity("{he} is ${v} short", "how much more money does {he} need", dollars(2, 90)),
        "share": Quantity(
            "each person pays ${v}",
            "how much does each [person|of them] pay|what is each person's share",
            dollars(4, 60),
        ),
    },
    [
        Rule("cost = count * price", weight=0.8),
        Rule(
            "cost = n * m",
            "{he} [buys|buys|gets|orders] {n} {i}s [at ${m} each|for ${m} each|that cost ${m} apiece|at ${m} per {i}]",
            n=SOME,
            m=dollars(2, 20),
        ),
        *compared("price", "a {i} costs", "a {j}", MONEY, dollars(1, 9)),
        Rule("price = n / m", "[a pack|a set] of {m} {i}s costs ${n}", weight=0.15, n=dollars(6, 60), m=FEW),
        Rule("count = count_j * k", "{he} buys {k} as many {i}s as {j}s", weight=0.4),
        Rule("count = count_j + n", "{he} buys {n} more {i}s than {j}s", weight=0.3, n=FEW),
        Rule("count = n * m", "{he} buys {n} {i}s for each of {his} {m} [friends|cousins|neighbors]", n=FEW, m=FEW),
        Rule("total = cost_sum"),
        Rule("bill = bill - n", "{he} [has|uses] a coupon for ${n} off", n=dollars(2, 15)),
        Rule("bill = bill + n", "[delivery|gift wrapping] [costs|adds] [another|an extra] ${n}", n=dollars(2, 15)),
        Rule(
            "bill = bill - part",
            "{he} [gets|receives] a {p} discount on the [whole |]bill|the store [then |]takes {p} off the bill",
            ("bill * p", "the discount is ${v}"),
        ),
        Rule(
            "bill = bill + part",
            "[a|a further] {p} [sales tax|service charge] is added to the bill",
            ("bill * p", "the extra charge is ${v}"),
        ),
        Rule("change = n - bill", "{he} [pays with|hands the cashier|gives the clerk] ${n}", n=dollars(20, 200, 20)),
        Rule("change = n * 20 - bill", "{he} pays with {n} $20 bills", weight=0.3, n=FEW),
        Rule("left = n - bill", "{he} [started with|brought|has a budget of] ${n}", n=dollars(30, 250, 10)),
        Rule("short = bill - n", "{he} [only has|has only|has saved just] ${n}", n=dollars(10, 80, 5)),
        Rule("share = bill / n", "the bill is [split|shared|divided] [equally|evenly] among {n} people", n=FEW),
        Rule(
            "share = bill / part",
            "{he} and {his} {n} friends split the bill [equally|evenly]",
            ("n + 1", "there are {v} people paying"),
            n=FEW,
        ),
    ],
    "total total total total bill bill change change left left short share cost",
    ["the store is {n} miles from {his} house", "{he} waits in line for {n} minutes"],
)

_WAGES = Plot(
    5,
    casts(
        "job",
        "works at a cafe",
        "is a lifeguard",
        "tutors students",
        "has a job at the library",
        "works as a gardener",
        "babysits for the neighbors",
        "is a cashier at a supermarket",
        "repairs bicycles",
    ),
    "{who} {job}",
    {
        "rate": Quantity(
            "{he} earns ${v} per hour|{he} [makes|is paid|gets] ${v} [an|per] hour|{his} hourly wage is ${v}",
            "how much does {he} [earn|make] per hour|what is {his} hourly wage",
            dollars(8, 30),
        ),
        "old": Quantity(
            "{he} used to earn ${v} [per|an] hour", "how much did {he} use to earn per hour", dollars(8, 24)
        ),
        "daily": Quantity(
            "{he} works {v} hours a day|each of {his} shifts lasts {v} hours",
            "how many hours does {he} work [each|per] day",
            Amount(2, 9),
        ),
        "hours": Quantity(
            "{he} works {v} hours a week|[each|every] week {he} works [for |]{v} hours",
            "how many hours does {he} work [in a|each|per] week",
            Amount(10, 45),
        ),
        "wages": Quantity(
            "{he} earns ${v} a week in wages|{his} weekly wages are ${v}",
            "how much does {he} earn in wages [each|per] week|what are {his} weekly wages",
            dollars(100, 800, 20),
        ),
        "week": Quantity(
            "{he} ends each week with ${v}",
            "how much [money |]does {he} [end up with|take home] [each|per|in a] week",
            dollars(100, 800, 10),
            "wages",
            "{he} has ${v} a week",
        ),
        "period": Quantity(
            "{he} ends up with ${v} over that time",
            "how much [money |]does {he} [end up with|take home] [over that time|in total]",
            dollars(500, 5000, 100),
        ),
        "year": Quantity(
            "{he} takes home ${v} in a year of 52 weeks",
            "how much does {he} take home in a year[ of 52 weeks|]",
            dollars(5000, 20000, 100),
        ),
        "weeks": Quantity(
            "it takes {v} weeks to afford it",
            "how many weeks [will it take {him}|does {he} need to work] to afford it",
            Amount(2, 12),
        ),
    },
    [
        Rule("rate = old + n", "{he} got a raise of ${n} [per|an] hour", n=dollars(1, 5)),
        Rule("rate = old + part", "{he} [got|received] a {p} raise", ("old * p", "the raise is ${v} per hour")),
        Rule("daily = n + m", "each day {he} works {n} hours in the morning and {m} in the afternoon", n=FEW, m=FEW),
        Rule("daily = 12 - m + n", "each day {he} works from {m} am to {n} pm", n=FEW, m=Amount(7, 11)),
        Rule("hours = daily * n", "{he} works {n} days [a|per|each] week", weight=2, n=FEW),
        Rule("hours = daily * 5", "{he} works [from Monday to Friday|every weekday]"),
        Rule(
            "hours = part + m",
            "{he} works {n} hours on each weekday and {m} hours on Saturday",
            ("n * 5", "{he} works {v} hours on the 5 weekdays"),
            n=Amount(2, 8),
            m=FEW,
        ),
        Rule("wages = hours * rate"),
        Rule("week = week + n", "{he} also [gets|receives] ${n} [in tips|as a bonus] each week", n=dollars(10, 80, 5)),
        Rule(
            "week = week - n",
            "{he} [spends ${n} a week on|pays ${n} each week for] [food|gas|rent]",
            n=dollars(20, 150, 5),
        ),
        Rule(
            "week = week - part",
            "{p} of the resulting weekly amount [goes to taxes|is taken as tax]",
            ("week * p", "the taxes are ${v}"),
        ),
        Rule(
            "week = week + part",
            "{he} also does {n} hours of overtime each week at ${m} an hour",
            ("n * m", "the overtime pays ${v}"),
            n=SOME,
            m=dollars(15, 40),
        ),
        Rule("period = week * n", "{he} [keeps this up|does this job] for {n} weeks", n=SOME),
        Rule("year = week * 52"),
        Rule(
            "weeks = n / week",
            "{he} is saving all of it for a [laptop|trip|piano|scooter] that costs ${n}",
            n=dollars(300, 3000, 60),
        ),
    ],
    "wages wages week week period period year weeks weeks",
    ["{he} has {n} coworkers", "{his} commute takes {n} minutes"],
)

_PURSE = Plot(
    4,
    [{}],
    "{who} [is keeping track of {his} money|goes into town|has a day off]",
    {
        "start": Quantity(
            "{he} has ${v} at first|{he} [starts with|starts the day with|has saved] ${v}"
            "|{he} has ${v} in {his} wallet",
            "how much [money |]did {he} [have at first|start with|have originally]",
            dollars(30, 240),
        ),
        "now": Quantity(
            "{he} has ${v} in the end|{he} [ends up with|is left with] ${v}|{he} now has ${v}",
            "how much [money |]does {he} have [left|now|in the end|remaining]|how many dollars does {he} have left",
            dollars(10, 200),
            "start",
            "{he} has ${v}",
        ),
        "short": Quantity(
            "{he} needs ${v} more", "how much more [money |]does {he} need[ to buy it|]", dollars(5, 200)
        ),
        "many": Quantity("{he} can buy {v} of them", "how many of them can {he} buy", Amount(2, 20)),
    },
    [
        Rule(
            "start = n * m",
            "{he} has saved ${m} [a|every|each] [week for {n} weeks|month for {n} months]",
            n=SOME,
            m=dollars(5, 40),
        ),
        Rule("start = n * 10 + m * 5", "{he} starts with {n} $10 bills and {m} $5 bills", n=SOME, m=SOME),
        Rule("start = n * m", "{he} starts by mowing {n} lawns for ${m} each", n=SOME, m=dollars(8, 30)),
        Rule(
            "start = n + m", "{he} has ${n} in a piggy bank and ${m} in a drawer", n=dollars(20, 120), m=dollars(5, 60)
        ),
        *spending("now"),
        Rule("short = n - now", "{he} wants a [bike|phone|guitar|camera|tent] that costs ${n}", n=dollars(80, 400, 10)),
        Rule(
            "many = now / n",
            "{he} wants to spend the rest on [toys|plants|posters|cupcakes] that cost ${n} each",
            n=dollars(2, 12),
        ),
    ],
    "now now now now short many",
    ["{he} walks {n} blocks"],
)

_BUSINESS = Plot(
    4,
    casts(
        "things | thing | makes | trade | stuff",
        "candles | candle | makes | runs a craft stall | wax",
        "cakes | cake | bakes | owns a bakery | ingredients",
        "necklaces | necklace | makes | sells jewelry online | beads",
        "birdhouses | birdhouse | builds | is a carpenter | wood",
        "scarves | scarf | knits | has a market stand | yarn",
        "portraits | portrait | paints | is an artist | paint",
        "pizzas | pizza | makes | has a food truck | toppings",
        "vases | vase | makes | is a potter | clay",
    ),
    "{who} {trade}",
    {
        "made": Quantity(
            "{he} {makes} {v} {things}", "what is the number of {things} that {he} {makes}", Amount(10, 80)
        ),
        "sold": Quantity(
            "{he} sells {v} {things}",
            "how many {things} does {he} sell",
            Amount(10, 80),
            "made",
            "there are {v} {things} to sell",
        ),
        "price": Quantity(
            "{he} sells each {thing} for ${v}|{he} charges ${v} [per|for each] {thing}|the {things} sell for ${v} each",
            "how much does {he} charge [per|for each] {thing}",
            dollars(4, 30),
        ),
        "unit": Quantity(
            "each {thing} costs ${v} to make|the {stuff} for one {thing} comes to ${v}",
            "how much does one {thing} cost to make",
            dollars(1, 9),
        ),
        "income": Quantity(
            "{his} sales bring in ${v}|{he} takes in ${v} from sales",
            "how much [money |]does {he} [take in|get] [from the sales|by selling them]|what is {his} revenue",
            dollars(100, 900, 10),
        ),
        "making": Quantity(
            "making the {things} costs ${v}|{he} spends a total of ${v} on {stuff}",
            "how much does {he} spend on making the {things}",
            dollars(20, 200, 5),
        ),
        "costs": Quantity(
            "{his} costs are ${v} in all",
            "what are {his} total costs",
            dollars(20, 300, 5),
            "making",
            "{his} costs are ${v}",
        ),
        "profit": Quantity(
            "{his} profit is ${v}|{he} makes a profit of ${v}",
            "how much profit does {he} make|what is {his} [total |]profit",
            dollars(50, 700),
        ),
    },
    [
        Rule("made = n * m", "{he} {makes} {n} {things} [a|each|every] day for {m} days", n=SOME, m=SOME),
        Rule("made = n * 12", "{he} {makes} {n} dozen {things}", weight=0.4, n=FEW),
        Rule("sold = sold - n", "{he} [keeps|gives away] {n} of the {things}", n=SOME),
        Rule("sold = sold - n", "{n} of the {things} are [damaged|ruined] and cannot be sold", n=SOME),
        Rule("sold = sold * f", "{he} only manages to sell {f} of those that are for sale"),
        Rule("price = unit * k", "{he} sells each {thing} for {k} what it costs to make", weight=0.5),
        Rule(
            "price = unit + n",
            "{he} charges ${n} more for a {thing} than it costs to make",
            weight=0.5,
            n=dollars(2, 12),
        ),
        Rule("income = sold * price"),
        Rule("making = made * unit"),
        Rule("costs = costs + n", "{he} also pays ${n} for [advertising|a permit|a table]", n=dollars(10, 60, 5)),
        Rule("costs = costs + n", "[rent|packaging|delivery] costs {him} another ${n}", n=dollars(10, 90, 5)),
        Rule("profit = income - costs"),
    ],
    "income profit profit",
    ["{he} started the business {n} years ago"],
)

_PRICE = Plot(
    3,
    casts("thing", "laptop", "sofa", "bicycle", "television", "watch", "refrigerator", "suit", "guitar", "camera"),
    "{who} [wants to buy|is shopping for|has {his} eye on] a [new |]{thing}",
    {
        "list": Quantity(
            "the {thing} costs ${v} originally|the [original|regular|list] price of the {thing} is ${v}",
            "what was the [original|regular] price of the {thing}",
            dollars(80, 900, 20),
        ),
        "now": Quantity(
            "the final price is ${v}|{he} ends up paying ${v}",
            "how much does {he} [pay|end up paying][ for the {thing}|]|what is the final [price"
            "|cost][ of the {thing}|]",
            dollars(60, 900),
            "list",
            "the price is ${v}",
        ),
        "saved": Quantity(
            "{he} saves ${v} on the original price",
            "how much [money |]does {he} save compared with the original price",
            dollars(10, 300),
        ),
        "owed": Quantity("{he} still owes ${v}", "how much does {he} still owe", dollars(60, 600, 20)),
        "monthly": Quantity(
            "each payment is ${v}",
            "how much is each [monthly |]payment|how much does {he} pay per month",
            dollars(10, 200),
        ),
    },
    [
        Rule(
            "list = n * k",
            "the {thing} is listed at {k} the price of {his} old one, which cost ${n}",
            n=dollars(40, 300, 10),
        ),
        Rule(
            "now = now - part",
            "[it|the {thing}] goes on sale for {p} off|the [store|seller] [cuts|reduces|lowers] the price by {p}",
            ("now * p", "the discount is ${v}"),
            2,
        ),
        Rule("now = now + part", "the price [goes up|rises|increases] by {p}", ("now * p", "the increase is ${v}")),
        Rule(
            "now = now + part",
            "{he} has to pay {p} [sales |]tax on the resulting price",
            ("now * p", "the tax is ${v}"),
        ),
        Rule("now = now - n", "{he} [uses a ${n} voucher|gets ${n} off for a trade-in]", n=dollars(10, 80, 5)),
        Rule("now = now + n", "[shipping|a warranty|insurance] adds ${n}", n=dollars(10, 60, 5)),
        Rule("now = now / 2", "the price is [then |]cut in half", weight=0.3),
        Rule("saved = list - now"),
        Rule("owed = now - n", "{he} [makes a down payment of ${n}|pays ${n} up front]", n=dollars(20, 200, 10)),
        Rule("owed = now - part", "{he} pays {f} of the price up front", ("now * f", "{he} pays ${v} up front")),
        Rule("monthly = owed / n", "{he} pays what {he} owes in {n} equal monthly [payments|installments]", n=SOME),
        Rule("monthly = owed / 12", "{he} pays what {he} owes in equal monthly payments over a year", weight=0.5),
    ],
    "now now now saved owed monthly monthly",
    ["the store has {n} of them in stock"],
)

_OFFERS = Plot(
    2,
    casts(
        "thing | units | unit | members",
        "a boat | hours | hour | the marina, the beach club",
        "a car | days | day | the airport desk, the city garage",
        "a room | nights | night | the hotel, the inn",
        "a studio | hours | hour | the college, the arts center",
        "a storage unit | months | month | the depot, the warehouse",
    ),
    "{who} [wants|needs|plans] to rent {thing}",
    {
        "time": Quantity("{he} needs {thing} for {v} {units}", "how many {units} does {he} need it for", SOME),
        "cost": Quantity(
            "{i} would charge ${v} in all", "how much would {he} pay [in total |]at {i}", dollars(40, 400, 5)
        ),
        "gap": Quantity(
            "{he} saves ${v} by choosing {j} over {i}",
            "how much [money |]does {he} save by choosing {j} [over|instead of] {i}"
            "|how much more does {i} cost than {j}",
            dollars(5, 200),
        ),
    },
    [
        Rule("time = n + m", "{he} needs {thing} for {n} {units} at first and for {m} more later", n=FEW, m=FEW),
        Rule("cost = time * n", "{i} charges ${n} [per|for each] {unit}", n=dollars(10, 60)),
        Rule(
            "cost = part + m",
            "{i} charges [a fee of ${m} plus ${n} per {unit}|${n} per {unit} plus a ${m} booking fee]",
            ("time * n", "the {units} cost ${v} there"),
            n=dollars(8, 50),
            m=dollars(10, 60, 5),
        ),
        Rule(
            "cost = part * n + m",
            "{i} charges ${m} for the first {unit} and ${n} for each additional {unit}",
            ("time - 1", "there are {v} additional {units}"),
            n=dollars(8, 30),
            m=dollars(30, 70, 5),
        ),
        Rule("gap = cost - cost_j"),
    ],
    "cost gap gap",
)

PLOTS = (_SHOPPING, _WAGES, _PURSE, _BUSINESS, _PRICE, _OFFERS)
