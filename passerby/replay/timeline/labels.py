"""Reads the camera and the start time that recorders write into paths."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from pathlib import Path

from passerby_shared.errors import PasserbyError

SEPARATORS = " _-.,"
CHANNEL = re.compile(
    r"(?i)(?:cam|c[aá]m[aeé]ra|kamera|камера|カメラ|通道|(?<![a-z])(?:ch|chan|channel|view|ipc))"
    r"[ _-]?\d{1,3}(?!\d)|(?<![a-z\d])[cd]\d\d?(?!\d)"
)
_DATE = (
    r"(?:(?<!\d)|(?<=^\d\d)(?=\d{14}(?!\d)))"  # Reolink puts the channel straight before it
    r"(?P<year>19[79]\d|20\d\d)(?P<a>[-_./]?)(?P<month>0[1-9]|1[0-2])(?:(?P=a)|/)"
    r"(?P<day>0[1-9]|[12]\d|3[01])"
)
_HOUR = r"(?P<hour>[01]\d|2[0-3]|\d(?=[.:]\d\d[.:]\d\d))"
_SECOND = r"(?P<second>[0-5]\d)s?(?:\.?(?P<fraction>\d{3}|\d{6}))?"
_END = r"(?!\d)(?:\s?(?P<half>[aApP][mM])(?![a-zA-Z]))?"
_ZONE = r"(?P<zone>Z(?![a-zA-Z])|(?!-00)[+-](?:0\d|1[0-4])[:_]?(?:00|30|45)(?!\d))?"
_MINUTE = rf"{_HOUR}(?P<b>[-_.:h]?)(?P<minute>[0-5]\d)"
_TIME = rf"{_MINUTE}(?:(?:(?P=b)|m){_SECOND})?{_END}(?(second){_ZONE})"

DATE = re.compile(_DATE + r"(?!\d)")
STAMP = re.compile(rf"{_DATE}(?:[-_ T./]|,? (?:- |at )?)?{_TIME}")
HOUR_STAMP = re.compile(rf"{_DATE}[-_ T/]?{_HOUR}h?(?![\d.:])")
UNIX_TIME = re.compile(r"(?<![^_ -])(1[4-9]\d{8})(?:\.?(\d{3}|\d{6}))?(?![^_ -])")
TIME_OF_DAY = re.compile(
    rf"(?<!\d){_HOUR}(?P<b>[-_.:h])(?P<minute>[0-5]\d)(?:(?P=b)|m){_SECOND}{_END}"
)
# Taken for a time only in a dated folder.
SHORT_TIME = re.compile(rf"(?<![^_ -])(?=\d{{6}}|\d\d[-.:h]\d\d){_TIME}")
HOUR_FOLDER = re.compile(
    rf"{_DATE}/{_HOUR}/(?:(?P<camera>[^/]+)/)?(?P<minute>[0-5]\d)\.(?P<second>[0-5]\d)$"
)
UNCLEAR_DATE = re.compile(r"(?<![\d.])(?=[\d._-]{6})\d\d?([-._]?)\d\d?\1(?:\d\d){1,2}[ _,T-]*$")
DAHUA_CHANNEL = re.compile(r"/(\d{1,3})/dav/")
REOLINK = re.compile(r"Rec[MS][0-9A-F]{2}_(DST)?")
STREAM_MARKS = re.compile(rf"^{REOLINK.pattern}$|[_-](?i:main|sub|extra\d?)[_-]?$|(?<=\d)_[RMA]_$")
# Folders that say when, or on which disk, and not where.
PERIOD = re.compile(
    r"(?i)(19|20)\d\d([-_.]?\d\d)?|dav|mp4record|recordings|exports|(mon|tues|wednes|thurs|fri|satur|sun)day|[ap]m|"
    r"morning|afternoon|evening|night|(day|hour|part|usb|disk|export|backup)[ _-]?\d+"
)


@dataclass(frozen=True)
class Label:
    """What a path says. `start` has no zone when the path names none."""

    path: Path
    folders: tuple[str, ...]  # those that tell it from the other recordings
    name: str  # of the camera, as far as the file's name gives it
    start: datetime | time | None = None
    day: str = ""  # text that may name the day, when `start` is a bare time
    doubtful: bool = False  # the digits of `start` may be a counter
    from_folder: bool = False  # so other files share it

    @property
    def place(self) -> tuple[str, ...]:
        """Its folders, less those that name a period."""
        kept: list[str] = []
        numbers_are_time = False
        for folder in self.folders:
            is_time = DATE.search(folder) or STAMP.search(folder) or PERIOD.fullmatch(folder)
            if is_time or (numbers_are_time and folder.isdecimal()):
                numbers_are_time = True
                channel = CHANNEL.search(folder)
                kept += [channel[0]] if channel else []
            else:
                kept.append(folder)
        return tuple(kept)


def common_root(paths: Sequence[Path]) -> Path:
    """The folder that holds them all, or the one above if it is a day that goes on in its hours."""
    root = Path(os.path.commonpath([path.parent for path in paths]))
    for depth in (1, 2, 3):
        if len(root.parts) > depth and DATE.fullmatch("/".join(root.parts[-depth:])):
            return root.parents[depth - 1]
    return root


def read_label(path: Path, root: Path) -> Label:
    """`root` holds all the recordings."""
    stem = path.name if path.is_dir() else path.stem
    plain = Label(path, path.relative_to(root).parts[:-1], stem)
    try:
        return _from_name(plain) or _from_folders(plain) or plain
    except ValueError:
        raise PasserbyError(f"{path} names a day that does not exist: rename it") from None


def _from_name(plain: Label) -> Label | None:
    stem, above = plain.name, "/".join(plain.path.parts[-9:-1])
    if found := HOUR_FOLDER.search(f"{above}/{stem}"):
        if not found["camera"]:
            return replace(plain, name="", start=_moment(found))
        start = _moment(found).replace(tzinfo=UTC)  # Frigate's layout
        return replace(plain, folders=plain.folders[:-1], name=found["camera"], start=start)
    if found := STAMP.search(stem):
        # In the hour that repeats, Reolink marks the first pass with DST.
        fold = int(bool(REOLINK.match(stem)) and "DST" not in stem)
        return _around(found, plain, _moment(found).replace(fold=fold), not found["second"])
    if (found := HOUR_STAMP.search(stem)) and (found["a"] or CHANNEL.search(f"{above}/{stem}")):
        return _around(found, plain, _moment(found), doubtful=True)
    if found := UNIX_TIME.search(stem):
        seconds = float(f"{found[1]}.{found[2] or 0}")
        return _around(found, plain, datetime.fromtimestamp(seconds, UTC), doubtful=True)
    day = [None, *DATE.finditer(above)][-1]
    if day and (found := TIME_OF_DAY.search(stem) or SHORT_TIME.search(stem)):
        start = datetime.combine(_date(day), _time(found))
        label = _around(found, plain, start, found.re is SHORT_TIME)
        channel = DAHUA_CHANNEL.search(f"{above}/")
        return replace(label, name=f"ch{channel[1]}") if channel else label
    if found := TIME_OF_DAY.search(stem):
        label = _around(found, plain, _time(found), doubtful=False)
        name = UNCLEAR_DATE.sub("", label.name).strip(SEPARATORS)
        periods = [folder for folder in plain.folders if folder not in plain.place]
        return replace(label, name=name, day="/".join([*periods, label.name.removeprefix(name)]))
    return None


def _from_folders(plain: Label) -> Label | None:
    """Only folders that tell recordings apart: a project's dated folder says nothing."""
    folders = "/".join(plain.folders)
    if found := STAMP.search(folders) or HOUR_STAMP.search(folders):
        return replace(plain, start=_moment(found), doubtful=True, from_folder=True)
    return None


def _around(found: re.Match, plain: Label, start: datetime | time, doubtful: bool) -> Label:
    """The camera is what comes before the time, or else a channel or a word that comes after."""
    before, after = plain.name[: found.start()], plain.name[found.end() :]
    name = STREAM_MARKS.sub("", before).strip(SEPARATORS)
    if not REOLINK.match(before) and not CHANNEL.search(name):  # Reolink ends in hex digits
        word = None if before else re.search(r"(?<=[ _-])[^\W\d_]{2,}[^[]*$", after)
        if tail := CHANNEL.search(after) or word:
            name = f"{name}_{tail[0]}".strip(SEPARATORS)
    return replace(plain, name=name, start=start, doubtful=doubtful)


def _moment(found: re.Match) -> datetime:
    return datetime.combine(_date(found), _time(found))


def _date(found: re.Match) -> date:
    return date(int(found["year"]), int(found["month"]), int(found["day"]))


def _time(found: re.Match) -> time:
    parts = {name: text for name, text in found.groupdict().items() if text}
    hour = int(parts["hour"])
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    minute, second, fraction = (parts.get(name, "00") for name in ("minute", "second", "fraction"))
    zone = parts.get("zone", "").replace("_", ":")
    return time.fromisoformat(f"{hour:02}:{minute}:{second}.{fraction}{zone}")
