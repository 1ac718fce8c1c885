"""The largest problems that network inference takes on."""

from skgenenet.gp.limits import check_rows

MAX_PAIRS = 200_000_000
MAX_REGULATOR_VALUES = 30_000_000
MAX_INPUTS = 30
MAX_MAP_REGULATORS = 1_000
MAX_MAP_VALUES = 1_000_000_000


def check_size(method: str, n_points: int, n_genes: int, n_regulators: int, n_inputs: int) -> None:
    """Refuse, before any work, what would not fit in a workstation's memory."""
    fewer = "Give a list of regulators, or keep only the genes that vary most."
    limits = [
        ("regulator-target pairs", n_genes * n_regulators, MAX_PAIRS, fewer),
        ("regulators x time points", n_regulators * n_points, MAX_REGULATOR_VALUES, fewer),
        ("inputs", n_inputs, MAX_INPUTS, "Combine them, or list them as regulators."),
    ]
    if method == "map":
        check_rows(n_points)
        default = "The default method scales further."
        stored = n_genes * n_points * (n_points + n_regulators)
        limits += [
            ('regulators for method="map"', n_regulators, MAX_MAP_REGULATORS, default),
            ("numbers in the genes' GPs", stored, MAX_MAP_VALUES, default),
        ]
    for name, size, limit, advice in limits:
        if size > limit:
            raise ValueError(f"{size:,} {name} are too many: the limit is {limit:,}. {advice}")
