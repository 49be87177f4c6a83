"""What a probe family is: one way to draw an instance, and two views of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, Protocol

from stepsmith.tasks.task import Draw, Task

Pools = Mapping[str, Sequence[str]]
"""Disjoint lists of words, by the part they play: `people`, `colours` and so on."""


class Atoms(NamedTuple):
    """An instance as the symbols of a token row, each of which becomes one id."""

    task: str
    facts: list[list[str]]
    """Statements, without the full stop that ends each."""
    last_queried: int
    """The index of the last statement that the answer rests on."""
    query: list[str]
    answer: list[str]
    prize_bits: float
    node_values: tuple[int, ...] = ()
    """For arith, the values of the first expression's nodes."""


class Instance(Protocol):
    @property
    def identity(self) -> str:
        """The queried facts. Both views take their fingerprint, and so their split, from it."""

    def text(self) -> Draw: ...

    def atoms(self, seq_len: int) -> Atoms: ...


@dataclass(frozen=True)
class Family:
    task: Task
    """The text view."""
    draw: Callable[[Random, Pools, int, int | None], Instance]
    """An instance for the token view, given a multiple of the usual number of facts, and how many values to ask for
    if not the usual number."""
    symbols: tuple[str, ...]
    """The grammar's own atoms."""
    pools: Mapping[str, tuple[int, int]]
    """The fewest and the most words that each pool takes from a tokenizer."""
