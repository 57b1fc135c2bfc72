import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real stills and footage: see docs/code.md."""
    if "PASSERBY_DATA" not in os.environ:
        pytest.skip("PASSERBY_DATA does not name a folder of real stills and footage")
    return Path(os.environ["PASSERBY_DATA"])


pytest.register_assert_rewrite("tests.fixtures")
pytest_plugins = [
    f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).parent.glob("fixtures/*.py"))
]
