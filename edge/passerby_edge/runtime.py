"""Opens ONNX networks: one thread, no spinning, no telemetry."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime is imported

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike

from passerby_shared.errors import PasserbyError

WEIGHTS = Path(__file__).parent / "weights"
MAX_FILE_BYTES = 1 << 30
MAX_SIDE = 4096  # of a fixed input, in pixels
MAX_BATCH = 256  # of a fixed input
PROVIDER = "ExecutionProvider"
FLOATS = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


class Network:
    """An ONNX file that takes one batch of colour images: uint8 NHWC in BGR, or float NCHW in RGB.

    `batch` and `size` (width, height) are None where the file leaves them free.
    """

    def __init__(self, path: Path, providers: Sequence[str] = ()) -> None:
        check_file(path)
        self.path = path
        self._session = _open(path, [_find_provider(name) for name in providers])
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]
        inputs = self._session.get_inputs()
        self._input = inputs[0].name if len(inputs) == 1 else ""
        shape = [n if isinstance(n, int) and n > 0 else None for i in inputs for n in i.shape]
        match [i.type for i in inputs], shape:
            case ["tensor(uint8)"], [batch, height, width, 3]:
                self._float = None
            case [kind], [batch, 3 | None, height, width] if kind in FLOATS:
                self._float = FLOATS[kind]
            case _:
                found = " and ".join(f"{i.type} {i.shape}" for i in inputs[:3]) or "nothing"
                raise PasserbyError(
                    f"{path} takes {found!r:.160}; export it with one input, either float "
                    "(batch, 3, height, width) or uint8 (batch, height, width, 3)"
                )
        self.batch = batch
        self.size = (width, height) if width and height else None
        if max(height or 0, width or 0) > MAX_SIDE or (batch or 0) > MAX_BATCH:
            raise PasserbyError(
                f"{path} takes {shape}; export it for at most {MAX_BATCH} images "
                f"of {MAX_SIDE} pixels a side"
            )

    def __call__(
        self, images: np.ndarray, mean: ArrayLike = 0, spread: ArrayLike = 1
    ) -> list[np.ndarray]:
        """Every output for uint8 BGR images (n, height, width, 3), with n at most `batch`.
        A float network is given (RGB / 255 - mean) / spread."""
        count = len(images)
        if self.batch and count < self.batch:
            images = np.resize(images, (self.batch, *images.shape[1:]))
        if self._float:
            planes = images.transpose(0, 3, 1, 2)[:, ::-1].astype(np.float32, order="C")
            planes -= 255 * np.asarray(mean, np.float32).reshape(-1, 1, 1)
            planes /= 255 * np.asarray(spread, np.float32).reshape(-1, 1, 1)
            images = planes.astype(self._float, copy=False)
        try:
            return [out[:count] for out in self._session.run(self.outputs, {self._input: images})]
        except Exception as error:  # ONNX Runtime's errors have no base of their own
            raise PasserbyError(
                f"{self.path} fails on an input of shape {images.shape}: {_reason(error)}"
            ) from None


def check_file(path: Path) -> None:
    if not path.is_file():
        raise PasserbyError(f"{path} is not a file; name a network's .onnx file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise PasserbyError(f"{path} is over the {MAX_FILE_BYTES >> 30} GiB that a network may be")


def fingerprint(path: Path) -> str:
    """The start of the SHA-256 of a network, with the weights that exporters write beside it."""
    digest = hashlib.sha256()
    for part in (path, Path(f"{path}.data"), Path(f"{path}_data")):
        if part.is_file():
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()[:16]


def _find_provider(name: str) -> str:
    """`cuda` and `CUDAExecutionProvider` name the same one."""
    available = onnxruntime.get_available_providers()
    for provider in available:
        if name.strip().lower() in (provider.lower(), provider.removesuffix(PROVIDER).lower()):
            return provider
    raise PasserbyError(
        f"this ONNX Runtime has no provider {name!r}, only {', '.join(available)}; "
        "install the build that has it, such as onnxruntime-gpu or onnxruntime-openvino"
    )


def _open(path: Path, providers: list[str]) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it plans anew for each input size, and saves no time
    options.log_severity_level = 4  # errors are raised; printing them too would repeat them
    wanted = list(dict.fromkeys([*providers, f"CPU{PROVIDER}"]))
    try:
        session = onnxruntime.InferenceSession(path, options, wanted, enable_fallback=False)
    except Exception as error:
        raise PasserbyError(f"cannot open {path} as an ONNX network: {_reason(error)}") from None
    # Left alone, ONNX Runtime carries on with the CPU when a provider's libraries are missing.
    if idle := [provider for provider in providers if provider not in session.get_providers()]:
        raise PasserbyError(f"{idle[0]} did not start; install its driver and libraries")
    return session


def _reason(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split())[:300]
