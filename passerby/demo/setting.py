"""Where the demo puts its footage, and what it says about it."""

from pathlib import Path

from passerby.demo.site import PLACES, WALKERS, draw_site

FOOTAGE = "drawn-footage"  # inside the folder for the results


def draw_into(out: Path) -> Path:
    """Returns the folder of the videos."""
    print(
        f"Drawing {len(WALKERS)} people who walk between {len(PLACES)} cameras. The footage is "
        "drawn, not filmed:\nit shows how passerby works, and says nothing of its accuracy.\n",
        flush=True,
    )
    out.mkdir(0o700, parents=True, exist_ok=True)
    draw_site(out / FOOTAGE)
    return out / FOOTAGE
