"""Tells from how often draws repeat that a level has fewer problems than were asked for."""

# Draws in a row that may bring nothing new before a level counts as used up.
_PATIENCE = 50_000
# The share of draws that came up only once is the chance that the next is new (Good and Turing). Below this
# one, a request is refused unless doubling the draws would finish it.
_TRICKLE = 0.03
# Chao's estimate is rough until there are this many draws, and problems that came up more than once.
_ENOUGH_DRAWS = 20_000
_ENOUGH_REPEATED = 100
# It also runs low when some problems are likelier than others, so a refusal needs a wide margin.
_MARGIN = 8


class Census:
    """Counts how often each problem has been drawn."""

    def __init__(self) -> None:
        self._times: dict[int, int] = {}
        self._hits = 0
        self._once = 0
        self._twice = 0
        self._last_new = 0

    def __len__(self) -> int:
        return len(self._times)

    def __contains__(self, fingerprint: str) -> bool:
        return int(fingerprint, 16) in self._times

    def add(self, fingerprint: str, draw: int) -> None:
        """Note that draw number `draw` gave this problem."""
        key = int(fingerprint, 16)  # Half the memory of the string.
        times = self._times[key] = self._times.get(key, 0) + 1
        self._hits += 1
        self._once += (times == 1) - (times == 2)
        self._twice += (times == 2) - (times == 3)
        if times == 1:
            self._last_new = draw

    def unseen(self) -> int:
        """Chao's (bias-corrected) estimate of how many problems have not come up yet."""
        return self._once * (self._once - 1) // (2 * (self._twice + 1))

    def rules_out(self, wanted: int, draws: int) -> bool:
        """Whether, after `draws` draws, there is no hope of `wanted` distinct problems."""
        if draws - self._last_new > _PATIENCE:
            return True
        missing = wanted - len(self)
        if self._hits > _PATIENCE and self._once < _TRICKLE * self._hits and missing > self._once:
            return True
        trusted = draws >= _ENOUGH_DRAWS and len(self) - self._once >= _ENOUGH_REPEATED
        return trusted and missing > _MARGIN * (self.unseen() + _ENOUGH_REPEATED)
