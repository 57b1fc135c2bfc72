import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from passerby_edge.video.photos import read_photo
from passerby_shared.errors import PasserbyError

RGB = np.random.default_rng(0).integers(0, 256, (12, 5, 3), np.uint8)
GREY = RGB[..., 0]


def saved(pixels, form="PNG", **options):
    file = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(file, form, **options)
    return file.getvalue()


@pytest.mark.parametrize("name", ["a.png", "Ünï 猫 100%:.PNG", "a png named.jpg"])
def test_a_file_of_any_name_is_read_as_bgr(tmp_path, name):
    (tmp_path / name).write_bytes(saved(RGB))
    assert (read_photo(tmp_path / name) == RGB[..., ::-1]).all()


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_a_photo_taken_sideways_comes_upright(form, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert (read_photo(saved(np.rot90(RGB, turns), form, exif=exif)) == RGB[..., ::-1]).all()


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
@pytest.mark.parametrize("pixels", [GREY, GREY.astype(np.uint16) * 257], ids=["8", "16"])
def test_grey_keeps_its_levels(form, pixels):
    assert (read_photo(saved(pixels, form)) == GREY[..., None]).all()


def test_what_is_transparent_turns_grey_and_the_rest_is_unchanged():
    rgba = np.dstack([RGB, np.full(GREY.shape, 255, np.uint8)])
    rgba[0, :, 3] = 0
    photo = read_photo(saved(rgba))
    assert (photo[0] == 128).all()
    assert (photo[1:] == RGB[1:, :, ::-1]).all()


@pytest.mark.parametrize(("mode", "form"), [("CMYK", "JPEG"), ("P", "GIF"), ("RGB", "WEBP")])
def test_red_stays_red(mode, form):
    red = Image.new("RGB", (16, 16), "red").convert(mode)
    assert read_photo(saved(red, form))[8, 8].tolist() == pytest.approx([0, 0, 255], abs=4)


@pytest.mark.parametrize("side", [9000, 60000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = bytearray(saved(RGB))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(PasserbyError, match="megapixels"):
        read_photo(bytes(png))


@pytest.mark.parametrize("content", [None, b"", b"notes", saved(RGB, "JPEG")[:-40]])
def test_an_unreadable_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(PasserbyError, match=r"bad\.jpg"):
        read_photo(tmp_path / "bad.jpg")


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["PNG", "JPEG", "BMP", "TIFF", "GIF"]), st.integers(0, 140), st.integers(0, 255)
)
def test_a_damaged_file_is_read_or_refused(form, at, byte):
    content = bytearray(saved(RGB, form))
    content[at] = byte
    try:
        assert read_photo(bytes(content)).shape[2] == 3
    except PasserbyError as error:
        assert "The picture" in str(error)
