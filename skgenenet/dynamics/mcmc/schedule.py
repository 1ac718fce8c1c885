"""How long the chains run, and when they pool their statistics."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# The fewest and the most rounds; between these, a round has so many sweeps.
WARM_UP_ROUNDS, WARM_UP_ROUND_SWEEPS = (8, 16), 1
SAMPLING_ROUNDS, SAMPLING_ROUND_SWEEPS = (6, 18), 5
SCREENING_ROUNDS = (1, 3, 5)
# The default number of sweeps, by the number of values that a sweep filters.
DEFAULT_SWEEPS = {36_000: 140, 50_000: 100, 140_000: 36, 2_000_000: 36, 8_000_000: 32}
MIN_SWEEPS = 8
N_DRAWS = 48
# A trace of the warm-up ranks the edges that are never drawn into a pool again.
WARM_UP_WEIGHT = 0.01


@dataclass(frozen=True, kw_only=True)
class Round:
    """What all chains do before they next pool their statistics.

    Attributes
    ----------
    n_sweeps : int
    screen : bool
        Whether the first sweep screens every regulator, in place of a random pool.
    earlier_weight : float
        The weight left to the estimates of earlier rounds.
    n_draws : int
        The number of states that are stored for prediction.
    """

    n_sweeps: int
    screen: bool = False
    earlier_weight: float = 1.0
    n_draws: int = 0


class Effort(NamedTuple):
    """The number of chains for each target, and their length."""

    n_chains: int
    n_sweeps: int

    @classmethod
    def suited_to(
        cls, n_targets: int, n_points: int, n_sweeps: int | None, trust: float = 1.0
    ) -> Effort:
        """Give small networks more chains, which cost little, and large ones fewer sweeps.

        The less the edges will `trust` the chains, the shorter these are.
        """
        n_chains = int(np.clip(100 // n_targets, 2, 16))
        size = np.log(n_chains * n_targets * (n_points + 40))
        default = np.interp(size, np.log(list(DEFAULT_SWEEPS)), list(DEFAULT_SWEEPS.values()))
        return cls(n_chains, n_sweeps or int(max(trust * default, MIN_SWEEPS)))

    def rounds(self) -> list[Round]:
        """Warm up for a fifth of the sweeps, or up to half of few; then sample."""
        n_warm_up = max(self.n_sweeps // 5, min(WARM_UP_ROUNDS[0], self.n_sweeps // 2))
        warm_up = _split(n_warm_up, WARM_UP_ROUND_SWEEPS, WARM_UP_ROUNDS)
        sampling = _split(self.n_sweeps - n_warm_up, SAMPLING_ROUND_SWEEPS, SAMPLING_ROUNDS)
        # The stored states are spread evenly over the sampling rounds, and include the last.
        n_stored = -(-N_DRAWS // self.n_chains)
        n_draws = [0] * len(warm_up) + np.diff(
            np.arange(len(sampling) + 1) * n_stored // len(sampling)
        ).tolist()
        return [
            Round(
                n_sweeps=n_sweeps,
                screen=k in SCREENING_ROUNDS and k < len(warm_up),
                earlier_weight=WARM_UP_WEIGHT if k == len(warm_up) else 1.0,
                n_draws=min(n_draws[k], n_sweeps),
            )
            for k, n_sweeps in enumerate(warm_up + sampling)
        ]


def _split(n_sweeps: int, per_round: int, limits: tuple[int, int]) -> list[int]:
    """Share sweeps out evenly among rounds, the shorter ones first."""
    n_rounds = min(n_sweeps, int(np.clip(n_sweeps // per_round, *limits)))
    return [(n_sweeps + k) // n_rounds for k in range(n_rounds)]
