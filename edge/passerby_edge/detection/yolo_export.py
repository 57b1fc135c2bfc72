"""Exports ultralytics `.pt` weights to ONNX, once, so that no worker holds torch."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from passerby_edge.runtime import check_file, fingerprint
from passerby_shared.errors import PasserbyError

EXPORT_SECONDS = 600
EXPORT = """
import sys, ultralytics
try:
    ultralytics.YOLO("detector.pt").export(format="onnx", dynamic=True, simplify=False)
except Exception as error:
    sys.exit(" ".join(str(error).split()))
"""
SWITCHES = {
    "YOLO_OFFLINE": "true",  # or it reports usage
    "YOLO_AUTOINSTALL": "false",
    "ULTRALYTICS_SAFE_LOAD": "true",  # a .pt file is a pickle: let it build layers, and run nothing
}


def exported(weights: Path) -> Path:
    """The ONNX form of these weights, kept in the user's cache folder under their hash."""
    # Imported here: a worker with any other detector starts sooner without them.
    from filelock import FileLock
    from platformdirs import user_cache_path

    check_file(weights)
    result = user_cache_path("passerby") / "detectors" / f"{fingerprint(weights)}.onnx"
    if result.exists():
        return result
    if not find_spec("ultralytics"):
        raise PasserbyError(
            f"{weights} must be exported first: run `pip install '.[ultralytics]'` "
            "in passerby's checkout, "
            "or name its .onnx export"
        )
    result.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(result.with_suffix(".lock")), TemporaryDirectory(dir=result.parent) as folder:
        if not result.exists():  # another worker may have made it while we waited
            _export(weights, Path(folder)).replace(result)
    return result


def _export(weights: Path, folder: Path) -> Path:
    shutil.copyfile(weights, folder / "detector.pt")  # ultralytics writes beside its input
    try:
        done = subprocess.run(
            [sys.executable, "-c", EXPORT],
            cwd=folder,
            env=os.environ | SWITCHES | {"YOLO_CONFIG_DIR": str(folder)},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=EXPORT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise PasserbyError(f"exporting {weights} took over {EXPORT_SECONDS} s") from None
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise PasserbyError(f"ultralytics cannot export {weights}: {reason:.300}")
    return folder / "detector.onnx"
