"""An evaluation as a table, and as a CMC curve."""

from pathlib import Path

from passerby.datasets.measures import MEASURES, RANKS, Evaluation
from passerby_shared.errors import PasserbyError

HEADINGS = (*(f"rank {rank}" for rank in RANKS), "MRR", "mAP")


def table(result: Evaluation) -> str:
    first, splits = result.outcomes[0], len(result.outcomes)
    draws, probes = first.results.shape
    rows = {"mean %": result.means} | ({"std dev": result.spread} if splits > 1 else {})
    return "\n".join(
        [
            f"{result.data}: {result.protocol}",
            f"{probes} probes, a gallery of {first.gallery}; splits: {splits}, draws each: {draws}",
            "",
            " " * 8 + "".join(f"{heading:>9}" for heading in HEADINGS),
            *(
                f"{title:8}" + "".join(f"{row[name]:9.1f}" for name in MEASURES)
                for title, row in rows.items()
            ),
        ]
    )


class Plot:
    """Made before evaluating, so that a missing library or a wrong suffix costs no waiting."""

    def __init__(self, path: Path) -> None:
        try:
            from matplotlib.figure import Figure
        except ImportError:
            raise PasserbyError("A plot needs matplotlib: pip install '.[plots]'.") from None
        if path.suffix.lower() not in {".png", ".svg", ".pdf"}:
            raise PasserbyError(f"{path} must end in .png, .svg or .pdf.")
        self._path, self._figure = path, Figure(figsize=(6, 4), layout="constrained")

    def draw(self, result: Evaluation) -> None:
        cmc = result.cmc[: result.outcomes[0].gallery]
        axes = self._figure.subplots()
        axes.plot(range(1, len(cmc) + 1), cmc, marker=".")
        axes.set(xlabel="Rank", ylabel="Probes matched (%)", ylim=(0, 101))
        axes.set_title(f"{result.data}: rank 1 is {result.rank1:.1f}%", parse_math=False)
        axes.grid(alpha=0.3)
        self._figure.savefig(self._path, dpi=150)
