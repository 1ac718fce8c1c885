"""From coding sequences to rotated factors: the yeast study of Bartkowiak, Cebrat and Mackiewicz.

Give a FASTA file of coding sequences, or a folder with yeast_orfs.fasta.gz and eisen1998_orfs.txt
(docs/dna-walks.md says where they are published). Without either, genes are simulated.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import subspace_angles
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skgenenet import AutoencoderReducer, DNAWalkTraits, ProbabilisticPCA
from skgenenet.io.fasta import read_fasta
from skgenenet.latent.rotation import varimax
from skgenenet.plotting.factors import plot_dna_walk, plot_loadings, plot_scree

N_FACTORS = 6

# The rotated loadings published in Table 1 of "Probabilistic PCA and neural networks in search of
# representative features for some yeast genome data", each named for its leg of the spider plot.
PUBLISHED = pd.DataFrame(
    {
        "leg 1a": [-8, 3, 0, 72, 58, 30, -21, -4, 5, 65, 85, 29, 15],
        "leg 1b": [84, -10, -6, -37, 67, -17, 8, -27, -4, -1, 21, -10, 12],
        "leg 3a": [7, -8, -85, -9, 6, -4, -17, -20, -79, -8, 4, 9, 24],
        "leg 2a": [-18, 83, 6, 28, -2, 69, 20, 24, 5, -6, 14, 21, -5],
        "leg 3b": [-21, 13, 11, 15, -27, 16, 14, 74, 27, -14, -16, -5, -77],
        "leg 2b": [14, 17, 2, -28, 2, -42, 82, -1, 17, -50, -24, -83, -19],
    },
    index=DNAWalkTraits().get_feature_names_out(),
).div(100)


def simulate_genes(n_genes: int = 800) -> pd.Series:
    """Draw genes that each have their own mix of bases at each codon position."""
    rng = np.random.default_rng(0)
    typical = np.array([[33, 16, 29, 22], [35, 22, 14, 29], [30, 19, 19, 32]])
    genes = {}
    for k in range(n_genes):
        n_codons = 50 + int(rng.gamma(2, 200))
        legs = [rng.choice(list("ACGT"), n_codons, p=rng.dirichlet(2 * mix)) for mix in typical]
        genes[f"gene{k + 1}"] = "".join(np.column_stack(legs).ravel())
    return pd.Series(genes)


def read_genes(path: Path | None) -> pd.Series:
    """Return the coding sequences to study."""
    if path is None:
        print("No sequences were given: these genes are simulated, and will not match the paper.")
        return simulate_genes()
    if path.is_dir():
        folder = path / "yeast" if (path / "yeast").is_dir() else path
        names = (folder / "eisen1998_orfs.txt").read_text().split()
        return read_fasta(folder / "yeast_orfs.fasta.gz")[names]
    genes = read_fasta(path)
    whole = (genes.str.len() > 0) & (genes.str.len() % 3 == 0)
    if not whole.all():
        first = genes.index[~whole][0]
        print(f"Left out {(~whole).sum()} sequences that are not whole codons, such as {first}.")
    return genes[whole]


def match(found: np.ndarray, wanted: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Order and sign columns like `wanted`; return them and Tucker's congruence of each pair."""
    cosines = (wanted / np.linalg.norm(wanted, axis=0)).T @ (found / np.linalg.norm(found, axis=0))
    rows, order = linear_sum_assignment(cosines.abs(), maximize=True)
    best = cosines.to_numpy()[rows, order]
    matched = found[:, order] * np.sign(best)
    return pd.DataFrame(matched, index=wanted.index, columns=wanted.columns), np.abs(best)


def show(title: str, table: pd.DataFrame) -> None:
    """Print a table to two decimals."""
    print(f"\n{title}\n{table.to_string(float_format='{:z.2f}'.format, na_rep='')}")


def study(genes: pd.Series, spider: str | None, output: Path) -> None:
    """Print the paper's figures beside ours, and draw its pictures."""
    pipeline = make_pipeline(
        DNAWalkTraits(), StandardScaler(), ProbabilisticPCA(N_FACTORS, rotation="varimax")
    ).set_output(transform="pandas")
    ppca = pipeline.fit(genes)[-1]
    traits = pipeline[:-1].transform(genes)
    autoencoder = AutoencoderReducer(N_FACTORS, random_state=0).fit(traits)
    readings = ProbabilisticPCA().fit(traits).suggested_n_components_

    print(f"{len(genes):,} genes, {traits.shape[1]} traits (paper: 3,300 genes)")
    print("Factors: scree {scree} (paper: 6), marginal likelihood {mle}".format(**readings))
    print(f"\nShare of the variance with {N_FACTORS} factors")
    for method, share, published in [
        ("PCA", PCA(N_FACTORS).fit(traits).explained_variance_ratio_.sum(), "about 88%"),
        ("Autoencoder", autoencoder.variance_share_, "about 88%"),
        ("PPCA", ppca.factor_variance_share_, "78.53%"),
    ]:
        print(f"{method:<12} {share:.2%} (paper: {published})")

    loadings, congruence = match(ppca.loadings_, PUBLISHED)
    table = loadings.assign(communality=ppca.communalities_)
    table.loc["congruence"] = [*congruence, np.nan]
    show("Rotated loadings in the order of the paper's Table 1, and congruence with it", table)

    # Any mix of the codes reconstructs equally well, so the weights need turning like the factors.
    encoder, decoder = autoencoder.coefs_
    weights, as_trained = match(encoder, loadings)
    patterns = decoder.T * autoencoder.transform(traits).std(axis=0)
    _, rotated = match(patterns @ varimax(patterns), loadings)
    table = 10 * weights
    table.loc["congruence"], table.loc["after varimax"] = as_trained, rotated
    show("Autoencoder input weights x 10 (as Table 2), and congruence with PPCA's factors", table)
    angle = np.degrees(subspace_angles(encoder, ppca.loadings_).max())
    print(f"The largest angle between the two subspaces is {angle:.1f} degrees.")

    spider = spider or genes.str.len().sub(3000).abs().idxmin()
    output.mkdir(parents=True, exist_ok=True)
    for name, drawn in [
        ("scree", plot_scree(ppca, traits)),
        ("spider", plot_dna_walk(genes[spider], name=spider)),
        ("loadings", plot_loadings(ppca)),
    ]:
        drawn.ax.figure.savefig(output / f"yeast-{name}.png", dpi=130)
    print(f"\nWrote yeast-scree.png, yeast-spider.png and yeast-loadings.png to {output}")


def main() -> None:
    """Run the study from the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="a FASTA file, or the yeast folder")
    parser.add_argument("-o", "--output", type=Path, default=Path(), help="where pictures go")
    parser.add_argument("--gene", help="the gene of the spider plot")
    arguments = parser.parse_args()
    try:
        genes = read_genes(arguments.data)
        if arguments.gene and arguments.gene not in genes:
            raise ValueError(f"There is no gene {arguments.gene!r} among these sequences.")
        study(genes, arguments.gene, arguments.output)
    except (OSError, ValueError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
