import re
from pathlib import Path

import passerby
import passerby_hub

SQL = re.compile(r"\.execute(many|script)?\(|\bSELECT\b.*\bFROM\b")


def test_all_sql_is_in_the_store():
    hub = Path(passerby_hub.__file__).parent
    sources = [*hub.rglob("*.py"), *Path(passerby.__file__).parent.rglob("*.py")]
    with_sql = {path for path in sources if SQL.search(path.read_text(encoding="utf-8"))}
    assert with_sql and not {path for path in with_sql if hub / "store" not in path.parents}
