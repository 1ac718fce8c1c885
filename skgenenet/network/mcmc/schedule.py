"""How long the chains run, and when they pool their statistics."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# The fewest and the most rounds; between these, a round has so many sweeps.
WARM_UP_ROUNDS, WARM_UP_ROUND_SWEEPS = (8, 16), 1
SAMPLING_ROUNDS, SAMPLING_ROUND_SWEEPS = (6, 18), 5
SCAN_ROUNDS = (0, 3)
DEFAULT_SWEEPS, SWEEP_BUDGET = (30, 140), 5_500_000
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
    scan : bool
        Whether the first sweep offers every regulator, in place of a random pool.
    adaptive_tempering : bool
        Whether residuals that covary weaken the evidence. At first they only show missing edges.
    earlier_weight : float
        The weight left to the estimates of earlier rounds.
    n_draws : int
        The number of states that are stored for prediction.
    """

    n_sweeps: int
    scan: bool = False
    adaptive_tempering: bool = False
    earlier_weight: float = 1.0
    n_draws: int = 0


class Effort(NamedTuple):
    """The number of chains for each target, and their length."""

    n_chains: int
    n_sweeps: int

    @classmethod
    def suited_to(
        cls, n_targets: int, n_points: int, n_sweeps: int | None, trust: float = 1.0
    ) -> "Effort":
        """Give small networks more chains, which cost little, and large ones fewer sweeps.

        The less the edges will `trust` the chains, the shorter these are.
        """
        if not trust:
            return cls(1, MIN_SWEEPS)
        n_chains = int(np.clip(100 // n_targets, 2, 16))
        affordable = SWEEP_BUDGET // (n_chains * n_targets * (n_points + 40))
        return cls(
            n_chains, n_sweeps or int(max(trust * np.clip(affordable, *DEFAULT_SWEEPS), MIN_SWEEPS))
        )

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
                scan=k == 0 or (k in SCAN_ROUNDS and k < len(warm_up)),
                adaptive_tempering=k > min(max(SCAN_ROUNDS), len(warm_up) - 1),
                earlier_weight=WARM_UP_WEIGHT if k == len(warm_up) else 1.0,
                n_draws=min(n_draws[k], n_sweeps),
            )
            for k, n_sweeps in enumerate(warm_up + sampling)
        ]


def _split(n_sweeps: int, per_round: int, limits: tuple[int, int]) -> list[int]:
    """Share sweeps out evenly among rounds, the shorter ones first."""
    n_rounds = min(n_sweeps, int(np.clip(n_sweeps // per_round, *limits)))
    return [(n_sweeps + k) // n_rounds for k in range(n_rounds)]
