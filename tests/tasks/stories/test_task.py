from random import Random

import pytest

from stepsmith.tasks.stories.amounts import Amount, Multiple, Share, dollars, read
from stepsmith.tasks.stories.drawing import draw
from stepsmith.tasks.stories.task import PLOTS, TASKS
from stepsmith.tasks.task import Ambiguous, Unsolvable

(TASK,) = TASKS
KATE = "Kate has 12 marbles. Kate has 3 times as many marbles as Uma."


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Tom has 7 marbles. Ida has 3 more than twice as many marbles as Tom. How many marbles does Ida have?", 17),
        (f"{KATE} Zed has 50 marbles. How many more marbles does Kate have than Uma?", 8),
        (f"{KATE} Zed has 50 marbles. What is the average number of marbles per person?", 22),
        ("Ida is 10 years old. In 5 years Tom will be twice as old as Ida. How old is Tom?", 25),
        ("Ida is 10 years old. 4 years ago Tom was twice as old as Ida. How old is Tom?", 16),
        ("Tom gets 3 pens at $2.50 each. He spends $4.50 on rulers. He pays with $20. How much change does he get?", 8),
        ("There are 40 students in the school. The ratio of boys to girls is 3:5. How many girls are there?", 25),
        ("There are 40 students in the school. There are 6 more girls than boys. How many boys are there?", 17),
        ("Tom buys 2 feet of ribbon. He uses 9 inches for wrapping a gift. How many inches of ribbon are left?", 15),
        ("Tom buys 2 yards of rope. He uses 2 feet for a swing. How many feet of rope are left?", 4),
        (
            "The sofa costs $200 originally. It goes on sale for 25% off. The price rises by 10 percent. "
            "What is the final price?",
            165,
        ),
    ],
)
def test_stories_that_were_not_drawn_get_their_answers(question, answer):
    assert TASK.solve(question).answer == str(answer)


def test_a_trace_works_backwards_through_events_and_passes_over_what_does_not_matter():
    solution = TASK.solve(
        "Ida ate five cookies. She is 9 years old. She gave half of what she had to her brother. "
        "If she was left with 8 cookies, how many cookies did she start with?"
    )
    assert solution.steps == (
        ("breakdown", "Breakdown: How many cookies did she start with?"),
        ("breakdown", "Steps:"),
        (
            "work back",
            "Since she gave half of what she had to her brother, Ida had how many cookies before that? "
            "8 * 2 = 16 cookies.",
        ),
        ("work back", "Since Ida ate five cookies, Ida had how many cookies at first? 16 + 5 = 21 cookies."),
        ("solution", "Solution: 21"),
        ("answer", "#### Final Answer : 21"),
    )


@pytest.mark.parametrize(
    ("question", "error"),
    [
        ("", Unsolvable),
        ("What is the capital of Peru?", Unsolvable),
        (f"{KATE} How many marbles does Zed have?", Unsolvable),
        (f"{KATE} How many stickers does Uma have?", Unsolvable),
        ("Kate has 12 marbles. Kate has 0 times as many marbles as Uma. How many marbles does Uma have?", Unsolvable),
        (f"{KATE} Uma has 5 fewer marbles than Kate. How many marbles does Uma have?", Ambiguous),
        (f"{KATE} Kate has 15 marbles. How many marbles does Uma have?", Ambiguous),
    ],
)
def test_a_story_without_one_answer_is_refused(question, error):
    with pytest.raises(error):
        TASK.solve(question)


@pytest.mark.parametrize("kind", [Amount(2, 14), Amount(900, 9000), dollars(1, 9), Share(0.5), Multiple()])
def test_numbers_are_read_as_they_were_drawn(kind):
    rng = Random(0)
    numbers = [kind.draw(rng) for _ in range(200)]
    assert [read(kind.word(number, rng)) for number in numbers] == numbers


@pytest.mark.parametrize("draws", [10, pytest.param(100, marks=pytest.mark.slow)])
def test_each_plot_is_read_as_it_was_meant_and_takes_a_step_more_than_its_level(draws):
    for plot in PLOTS:
        stories = [(seed % 5 + 1, draw([plot], Random(seed), seed % 5 + 1)) for seed in range(draws)]
        assert any(story for _, story in stories)
        for level, story in stories:
            if story:
                solution = TASK.solve(story.question)
                assert (solution.answer, solution.trace.count("? ")) == (story.answer, level + 1), story.question
