"""Reads a photo or a crop as its owner sees it in a viewer."""

import warnings
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from passerby_shared.errors import PasserbyError

MAX_PHOTO_PIXELS = 64_000_000  # above a 50-megapixel phone picture; about 0.7 GB to read
# Not all that Pillow knows: some of its readers start other programs.
FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "GIF", "PPM", "AVIF")
SUFFIXES = {suffix for suffix, name in Image.registered_extensions().items() if name in FORMATS}
BACKDROP = (128, 128, 128, 255)  # behind transparent pixels: grey tints no colour histogram

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # we refuse those


def read_photo(source: Path | bytes) -> NDArray[np.uint8]:
    """A file, or its bytes -> (height, width, 3) BGR, upright."""
    name = "The picture" if isinstance(source, bytes) else str(source)
    too_large = f"{name} has over {MAX_PHOTO_PIXELS // 10**6} megapixels: scale it down."
    try:
        file = BytesIO(source) if isinstance(source, bytes) else source
        with Image.open(file, formats=FORMATS) as photo:
            if photo.width * photo.height > MAX_PHOTO_PIXELS:
                raise PasserbyError(too_large)
            ImageOps.exif_transpose(photo, in_place=True)
            return np.ascontiguousarray(np.asarray(_to_rgb(photo))[..., ::-1])
    except Image.DecompressionBombError:
        raise PasserbyError(too_large) from None
    except UnidentifiedImageError:
        raise PasserbyError(f"{name} is not an image we can read: use JPEG or PNG.") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:  # all raised by Pillow's readers
        cause = getattr(error, "strerror", None) or error
        raise PasserbyError(f"{name} cannot be read ({cause}): replace or remove it.") from None


def _to_rgb(photo: Image.Image) -> Image.Image:
    if photo.mode.startswith("I"):  # 16-bit grey, which convert() would clip and not scale
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        backdrop = Image.new("RGBA", photo.size, BACKDROP)
        photo = Image.alpha_composite(backdrop, photo.convert("RGBA"))
    return photo if photo.mode == "RGB" else photo.convert("RGB")
