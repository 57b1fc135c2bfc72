import re
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs"


def examples(page, language):
    """The fenced blocks of one language in a page of the manual."""
    blocks = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert blocks
    return blocks
