import numpy as np
import pytest
from scipy.special import ndtr

from stepsmith.evaluation.statistics import accuracy_over_seeds, gain_over_seeds, paired_gain, proportion

PROBLEMS, SWEEPS = 120, 400


@pytest.mark.parametrize(("seeds", "spread"), [(2, 0.15), (3, 0), (3, 0.5), (5, 0.15), (5, 0.5)])
def test_intervals_cover_the_mean_over_all_problems_and_seeds(seeds, spread):
    """A problem is solved if skill, its ease, the seed's effect and luck add up to more than zero."""
    random, skills, covered = np.random.default_rng(0), (0, 0.3), []
    first, second = ndtr(np.array(skills) / np.sqrt(2 + spread**2))
    for _ in range(SWEEPS):
        ease = random.normal(size=PROBLEMS)
        before, after = (
            1.0 * (skill + ease + spread * random.normal(size=(seeds, 1)) + random.normal(size=(seeds, PROBLEMS)) > 0)
            for skill in skills
        )
        found = accuracy_over_seeds(after), gain_over_seeds(before, after), gain_over_seeds(before[:1], after[:1])
        truths = second, second - first, second - first
        covered.append([low <= truth <= high for (_, low, high), truth in zip(found, truths, strict=True)])
    accuracy, gain, with_one_seed = np.mean(covered, axis=0)
    assert min(accuracy, gain) > 0.93
    assert with_one_seed < 0.6 or spread < 0.5


@pytest.mark.parametrize("seeds", [1, 4])
def test_seeds_that_agree_prove_no_more_than_one_pair_does(seeds):
    before, after = np.zeros((1, PROBLEMS)), np.tile(np.arange(PROBLEMS) < 4, (seeds, 1)).astype(float)
    assert gain_over_seeds(before, after) == pytest.approx(paired_gain(4, 0, PROBLEMS))
    assert accuracy_over_seeds(after) == pytest.approx(proportion(4, PROBLEMS))
