"""Solving a story from its text, with a line of the trace for each quantity on the way."""

from collections.abc import Mapping, Sequence

from stepsmith.tasks.stories.equations import Equation, Key, consequences, is_consistent, route, system_of
from stepsmith.tasks.stories.expressions import Expression, Number, Operation
from stepsmith.tasks.stories.lines import framed, sought
from stepsmith.tasks.stories.people import PRONOUNS, pronoun
from stepsmith.tasks.stories.plot import Plot
from stepsmith.tasks.stories.reading import Story, read_story
from stepsmith.tasks.stories.telling import listed
from stepsmith.tasks.stories.templates import write
from stepsmith.tasks.task import Ambiguous, Solution, Step, Unsolvable, only

_KINDS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
_BLANK = "\0"


def solve(plots: Sequence[Plot], question: str) -> Solution:
    try:
        stories = [(plot, story) for plot in plots if (story := read_story(plot, question))]
        solutions = [solution for plot, story in stories if (solution := _solved(plot, story, question))]
    except ArithmeticError as error:
        raise Unsolvable("the story's numbers do not work out") from error
    only(solution.answer for solution in solutions)
    return solutions[0]


def _solved(plot: Plot, story: Story, question: str) -> Solution | None:
    equations, given, goal = system_of(plot, story.clauses, story.group)
    values = {key: story.numbers[place][slot] for key, (place, slot) in given.items()}
    if len(values) < sum(map(len, story.numbers)):
        raise Ambiguous("the story states one quantity twice")
    found = consequences(equations, given)
    if not is_consistent(equations, found, values):
        raise Ambiguous("the story's facts contradict each other")
    steps = [_step(plot, story, key, equation, values) for key, equation in route(goal, found).items()]
    return framed(question, steps, str(values[goal])) if steps else None


def _step(plot: Plot, story: Story, key: Key, equation: Equation, values: Mapping[Key, Number]) -> Step:
    rule, backwards = equation.rule, key != equation.left
    if rule.via and key.name == "part":
        template, members = rule.via[1], story.clauses[equation.place].members
    else:
        quantity = plot.quantities[rule.defines if rule.is_event and key.place >= 0 else key.name]
        template, members = quantity.meanwhile or quantity.says, dict(zip(quantity.members, key.members, strict=True))
    who = story.words["who"]
    words = {slot: pronoun(who, slot) for slot in PRONOUNS} | {"he": who, "all": listed(story.group), "v": _BLANK}
    lead, tail = write(template, {**story.words, **words, **members}.__getitem__).split(_BLANK)
    if rule.is_event and key.name == rule.defines:
        tail += " before that" if backwards else " after that"
    # A clause that takes two steps is recalled before the first.
    if rule.says and (key.name == "part" or not rule.via):
        lead = f"Since {_within_a_sentence(story.texts[equation.place], story)}, {lead}"
    expression = equation.solved(key, values.__getitem__)
    text = sought(lead.removesuffix("$"), expression, tail.removeprefix("%"), "$" * lead.endswith("$"), tail[:1] == "%")
    return Step(_kind(expression, backwards, equation), text)


def _within_a_sentence(clause: str, story: Story) -> str:
    names = [name for name in (story.words["who"], *story.group) if name[0].isupper()]
    first = clause.split()[0].removesuffix("'s").removesuffix(",")
    return clause if first in names else clause[0].lower() + clause[1:]


def _kind(expression: Expression, backwards: bool, equation: Equation) -> str:
    if backwards:
        return "work back"
    if f"{equation.rule.defines}_j" in equation.rule.inputs:
        return "compare"
    if equation.terms.keys() & {"f", "p"}:
        return "take a part"
    return _KINDS[expression.sign] if isinstance(expression, Operation) else "copy"
