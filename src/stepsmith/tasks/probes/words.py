"""The text view's word pools. They are disjoint, and no tokenizer has a say in them."""

from stepsmith.tasks.probes.family import Pools

_WORDS = {
    "people": """
        Adam Alice Anna Ben Carl Clara Dan David Emma Eric Frank Grace Hannah Harry Helen Ian Jack James
        Jane John Julia Kate Kevin Laura Leo Lisa Lucy Maria Mary Max Mike Nancy Oscar Paul Peter Ruth
        Sam Sarah Simon Tom
    """,
    "places": """
        Athens Austin Beijing Berlin Boston Cairo Chicago Dallas Delhi Denver Dublin Geneva Houston
        Istanbul London Madrid Miami Milan Montreal Moscow Munich Oxford Paris Prague Rome Seattle
        Shanghai Sydney Tokyo Toronto Venice Vienna
    """,
    "jobs": """
        baker banker chef dancer dentist doctor driver farmer judge lawyer nurse painter pilot sailor
        singer teacher
    """,
    "colours": """
        amber beige black blue brown crimson gold green grey navy pink purple red silver white yellow
    """,
    "objects": """
        bag ball basket bell belt blanket boat book boot bottle bowl box brush bucket button camera candle
        cap card chain chair clock coat coin comb cup dish doll drum fan flag flute fork glove hammer hat
        helmet jacket jar kettle kite knife ladder lamp map mask mirror mug pen pencil pillow plate ribbon
        ring rope scarf shirt shoe sock spoon ticket towel vase wallet
    """,
    "values": """
        ant bat bear bee camel cat cow crab crow deer dog duck eagle fox frog goat hawk horse lion monkey
        mouse owl pig rabbit rat seal shark sheep snake tiger whale wolf
    """,
    "filler": """
        meanwhile quiet rain fell over distant hills while slow rivers wound past old fields where tall
        grass swayed under pale clouds until evening came with soft wind through empty lanes
    """,
}

ENGLISH: Pools = {pool: words.split() for pool, words in _WORDS.items()}
