"""How often a process of ours looks for garbage. A caller of the Python API keeps its own way."""

import gc


def collect_seldom() -> None:
    gc.set_threshold(20_000, 20, 100)  # a full collection walks all that numba has loaded
