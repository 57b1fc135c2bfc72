"""Works out who and which camera each image of a data set shows, from its path."""

import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from passerby.paths import PathLike, as_path
from passerby_edge.video.photos import SUFFIXES
from passerby_shared.errors import PasserbyError

MAX_STILLS = 200_000  # 5.5 GB of descriptors
NO_CAMERA = ""
MANY_CAMERAS = 10  # with twice as many as people, the folders are swapped or named by track
# Published sets, by layout and number of people, so that a model can name them however the folder
# is called and its images are encoded.
PUBLISHED = {
    ("viper", 632): "viper",
    ("prid", 934): "prid2011",
    ("numbered", 119): "ilids",
    ("numbered", 120): "ilids",
    ("numbered", 72): "caviar4reid",
    ("numbered", 971): "cuhk01",
    ("3dpes", 192): "3dpes",
    ("3dpes", 193): "3dpes",
    ("market", 1502): "market1501",
    ("market", 1467): "cuhk03",
}
PRID_SHARED = 200  # later numbers are different people in the two cameras
MARKET_PARTS = {"bounding_box_train": "train", "query": "probe", "bounding_box_test": "gallery"}
MARKET_FOLDERS = MARKET_PARTS.keys() - {"query"}  # which nobody names a person or a camera


@dataclass(frozen=True)
class Still:
    """One labelled crop's file.

    Example:
        stills = Stills("mine", folder, (Still(folder / "1.jpg", "person 1", "door"), ...))
    """

    path: Path
    person: str
    camera: str = NO_CAMERA
    part: str = ""  # "train", "probe" or "gallery", where the set has a fixed split


@dataclass(frozen=True)
class Stills:
    """A data set: its images and their labels.

    Example:
        for still in passerby.load_stills("viper").images:
            print(still.path, still.person, still.camera)
    """

    name: str
    folder: Path
    images: tuple[Still, ...]
    published: bool = False

    def __len__(self) -> int:
        return len(self.images)


Found = list[tuple[Path, re.Match[str]]]


def _viper(found: Found) -> list[Still]:
    return [Still(path, match["person"], match["camera"]) for path, match in found]


def _prid(found: Found) -> list[Still]:
    return [
        Still(
            still.path,
            still.person + still.camera * (int(still.person) > PRID_SHARED),
            still.camera,
        )
        for still in _viper(found)
    ]


def _3dpes(found: Found) -> list[Still]:
    return [Still(path, match["person"]) for path, match in found]


def _market(found: Found) -> list[Still]:
    return [
        Still(path, match["person"], match["camera"], MARKET_PARTS[match["part"]])
        for path, match in found
        if match["person"] != "-1"  # junk, which the protocol ignores
    ]


def _numbered(found: Found) -> list[Still]:
    """CUHK01, CAVIAR4REID and iLIDS share their form of name, and differ in images per person."""
    usual = Counter(Counter(match["person"] for _, match in found).values()).most_common(1)[0][0]
    highest = max(int(match["image"]) for _, match in found)
    per_camera = {(4, 4): 2, (20, 20): 10}.get((usual, highest))
    return [
        Still(
            path,
            match["person"],
            str((int(match["image"]) - 1) // per_camera + 1) if per_camera else NO_CAMERA,
        )
        for path, match in found
    ]


# Each pattern matches the end of a path less its suffix.
LAYOUTS: dict[str, tuple[str, Callable[[Found], list[Still]]]] = {
    "market": (  # 0002_c1s1_000451_03; CUHK03-NP has 0001_c1_1, and DukeMTMC-reID 0001_c2_f0046182
        rf"(?P<part>{'|'.join(MARKET_PARTS)})/(?P<person>-1|\d+)_(?P<camera>c\d+)(?:[s_][^/]*)?",
        _market,
    ),
    "viper": (r"(?P<camera>cam_[ab])/(?P<person>\d+)_\d+", _viper),
    "prid": (r"(?P<camera>cam_[ab])/person_(?P<person>\d+)(/\d+)?", _prid),
    "3dpes": (r"(?P<person>\d+)_\d+_frame_\d+_rgb", _3dpes),
    "numbered": (r"(?P<person>\d{4})_?(?P<image>\d{3})", _numbered),
}


def load_stills(folder: PathLike) -> Stills:
    """Lists a published data set, or any folder of <person>/<camera>/<image>. Reads no image.

    Example:
        stills = passerby.load_stills("crops")
    """
    folder = as_path(folder).absolute()
    if not folder.is_dir():
        raise PasserbyError(f"{folder} is not a folder: name a folder of labelled crops.")
    paths, name = _images(folder), folder.resolve().name
    layout, images = _by_names(paths) or ("", _by_folders(folder, paths))
    if len({still.camera for still in images}) == 1 and images[0].camera != NO_CAMERA:
        raise PasserbyError(
            f"{folder} has one camera only ({images[0].camera}): add the same people from another."
        )
    known = PUBLISHED.get((layout, len({still.person for still in images})))
    return Stills(known or name, folder, tuple(images), published=known is not None)


def _by_names(paths: list[Path]) -> tuple[str, list[Still]] | None:
    for layout, (pattern, read) in LAYOUTS.items():
        ending = re.compile(rf"/{pattern}\.\w+$")
        found = [(p, match) for p in paths if (match := ending.search(p.as_posix().lower()))]
        # A published set keeps all its people side by side, with few other folders of images
        # (masks, truth boxes). A folder per person is a user's own.
        homes = {match.string[: match.start()] for _, match in found}
        others = {path.parent for path in paths} - {path.parent for path, _ in found}
        if len(homes) == 1 and len(others) <= 2 and len({m["person"] for _, m in found}) > 1:
            return layout, read(found)
    return None


def _by_folders(folder: Path, paths: list[Path]) -> list[Still]:
    places = [(path, parts) for path in paths if len(parts := path.relative_to(folder).parts) > 1]
    if not places:
        raise PasserbyError(
            f"{folder} holds no data set that we know: arrange crops as <person>/<camera>/<image>."
        )
    if fixed := [path for path, _ in places if path.parent.name.lower() in MARKET_FOLDERS]:
        if len(homes := sorted({path.parent.parent for path in fixed})) > 1:
            raise PasserbyError(f"{folder} holds several data sets: name one, such as {homes[0]}.")
        raise PasserbyError(
            f"{fixed[0]} is in Market-1501's layout, but is not named by person and camera, "
            "as in 0002_c1_01.jpg."
        )
    images = [
        Still(path, parts[0], parts[1] if len(parts) > 2 else NO_CAMERA) for path, parts in places
    ]
    cameras = {still.camera for still in images}
    if NO_CAMERA in cameras and len(cameras) > 1:
        stray = next(still.path for still in images if still.camera == NO_CAMERA)
        raise PasserbyError(f"{stray} is in no camera's folder: move it to <person>/<camera>/.")
    people = len({still.person for still in images})
    if len(cameras) >= max(2 * people, MANY_CAMERAS):
        raise PasserbyError(
            f"{folder} would have {people} people and {len(cameras)} cameras: arrange crops as "
            "<person>/<camera>/<image>, with one name for each camera."
        )
    return images


def _images(folder: Path) -> list[Path]:
    """Every image below the folder, but hidden ones, such as those that macOS and NAS boxes add."""
    paths: list[Path] = []
    above = {folder: {folder.resolve()}}  # the real folders on the way to each, against circles
    for parent, folders, files in os.walk(folder, onerror=_refuse, followlinks=True):
        here = Path(parent)
        way = above.pop(here)
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "@eaDir", "__MACOSX"))
            and (here / name).resolve() not in way
            and not (name == "multi_shot" and "single_shot" in folders)
        ]
        above |= {here / name: way | {(here / name).resolve()} for name in folders}
        named = (here / name for name in files if not name.startswith("."))
        paths += [path for path in named if path.suffix.lower() in SUFFIXES]
        if len(paths) > MAX_STILLS:
            raise PasserbyError(f"{folder} holds over {MAX_STILLS:,} images: use a part of it.")
    return sorted(paths, key=lambda path: path.parts)


def _refuse(error: OSError) -> None:
    raise PasserbyError(f"{error.filename} cannot be listed: {error.strerror}.")
