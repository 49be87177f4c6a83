"""95% intervals for scores, for paired differences and over training seeds. Problems are the unit of sampling.

An interval over seeds has a part for the problems and one for the seeds. They are added as squares, each with its own
critical value: a few seeds say little about their variation, and pooling would hide that.
"""

from collections.abc import Sequence
from math import hypot, sqrt
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, ndtri, stdtrit

_SIGNIFICANCE = 0.05
_Z = NormalDist().inv_cdf(1 - _SIGNIFICANCE / 2)

Table = NDArray[np.float64]
"""A row for each seed, and a column for each problem."""


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def proportion(successes: float, n: int) -> Interval:
    """Wilson's interval, which stays honest at 0 and at n."""
    mean = successes / n
    centre = (successes + _Z**2 / 2) / (n + _Z**2)
    half = _Z * sqrt(n * mean * (1 - mean) + _Z**2 / 4) / (n + _Z**2)
    return Interval(mean, max(0.0, min(mean, centre - half)), min(1.0, max(mean, centre + half)))


def mean_interval(values: Sequence[float], least: float, most: float) -> Interval:
    """Student's interval, for values that lie between `least` and `most`.

    Values that are all equal, or a single one, have no spread to go by. Then as large a share of the population as
    Wilson's interval allows to have gone unseen is put at either limit.
    """
    mean, n = fmean(values), len(values)
    if min(values) == max(values):
        unseen = proportion(0, n).high
        return Interval(mean, mean - unseen * (mean - least), mean + unseen * (most - mean))
    half = float(stdtrit(n - 1, 0.975)) * stdev(values) / sqrt(n)
    return Interval(mean, max(least, mean - half), min(most, mean + half))


def paired_gain(gained: float, lost: float, n: int) -> Interval:
    """Tango's score interval for the change in accuracy, when of `n` problems some were gained and some lost.

    Whether it holds zero is for the exact test to say: on few changes, Tango's approximation is too quick to rule
    zero out. So the interval and `paired_p_value` are one test, and cannot disagree.
    """

    def accepted(difference: float) -> bool:
        linear = (2 * n - gained + lost) * difference - gained - lost
        root = sqrt(max(0.0, linear**2 + 8 * n * lost * difference * (1 - difference)))
        lost_share = (root - linear) / (4 * n)
        variance = n * (2 * lost_share + difference * (1 - difference))
        return (gained - lost - n * difference) ** 2 <= _Z**2 * variance

    def bound(inside: float, outside: float) -> float:
        for _ in range(50):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if accepted(middle) else (inside, middle)
        return inside

    mean = (gained - lost) / n
    low, high = bound(mean, -1.0), bound(mean, 1.0)
    if paired_p_value(gained, lost) >= _SIGNIFICANCE:
        low, high = min(low, 0.0), max(high, 0.0)
    return Interval(mean, low, high)


def paired_p_value(gained: float, lost: float) -> float:
    """McNemar's exact two-sided test that gains and losses are equally likely."""
    # This is the binomial tail, and also takes counts that are means over seeds.
    return min(1.0, 2 * float(betainc(max(gained, lost), min(gained, lost) + 1, 0.5))) if gained + lost else 1.0


def _with_seeds(over_problems: Interval, table: Table, least: float) -> Interval:
    seeds, problems = table.shape
    if seeds == 1:
        return over_problems
    between = table.mean(axis=1).var(ddof=1)
    # Luck on single problems also sets the seeds apart, and the problems' part has counted that already.
    luck = (table - table.mean(axis=0)).var(axis=1, ddof=1).sum() / (seeds - 1) / problems if problems > 1 else 0
    half = sqrt(max(0, stdtrit(seeds - 1, 0.975) ** 2 * between - ndtri(0.975) ** 2 * luck) / seeds)
    mean, low, high = over_problems
    return Interval(mean, max(least, mean - hypot(mean - low, half)), min(1.0, mean + hypot(high - mean, half)))


def accuracy_over_seeds(correct: Table) -> Interval:
    return _with_seeds(proportion(float(correct.mean(axis=0).sum()), correct.shape[1]), correct, 0.0)


def gain_over_seeds(before: Table, after: Table) -> Interval:
    """Rows are paired by seed. A model that no seed affects has one row."""
    changes = after - before
    means = changes.mean(axis=0)
    # A problem that half of the seeds gained is half a gain. Seeds that agree thus give a single pair's interval.
    gained, lost = float(means.clip(min=0).sum()), float(-means.clip(max=0).sum())
    return _with_seeds(paired_gain(gained, lost, len(means)), changes, -1.0)
