"""reasoning-gym's tasks that cannot meet the standard, each with the reason that users are shown."""

_UNDETERMINED = "Nothing checks that its examples fit only one answer."

LEFT_OUT = {
    "arc_1d": _UNDETERMINED,
    "arc_agi": "It turns and recolours a fixed set of public puzzles, ARC's own evaluation set among them.",
    "codeio": "It runs stored programs with `exec`, and checking a model's input would mean running one on it.",
    "coin_flip": "It has a few hundred problems.",
    "composite": "It only mixes other tasks. List those under `tasks`.",
    "family_relationships": "Names aside, it has few problems, and its in-laws, nieces and nephews are often wrong.",
    "game_of_life_halting": "Its boards are a few stock patterns moved about, and its answers are never simulated.",
    "gsm_symbolic": "Its templates are GSM8K's test problems, so training on it would contaminate that benchmark.",
    "intermediate_integration": "Half of its kinds of integral have about a hundred problems or fewer.",
    "jugs": "It has a few hundred problems at its usual difficulty.",
    "knight_swap": "It makes a puzzle impossible by forbidding a move, and the question does not show which.",
    "list_functions": _UNDETERMINED,
    "modulo_grid": "It has under a thousand grids, and the answer is the whole grid.",
    "number_sequence": _UNDETERMINED,
    "propositional_logic": "Any consequence counts as its answer, so repeating a premise is right.",
    "puzzle24": "It has under a thousand hands. gym/countdown asks the same with other targets.",
    "rearc": _UNDETERMINED,
    "sentence_reordering": "It has a few hundred sentences, and many have more than one right order.",
    "syllogism": "Nouns aside, it has under two hundred problems, and it calls some invalid arguments valid.",
    "tower_of_hanoi": "It has about a hundred problems.",
    "word_ladder": "Its words must be in a list that the question does not show, so right answers would be refused.",
}
