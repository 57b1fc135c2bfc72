"""The table of recorders' layouts, by which a path gives a camera and a start time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from passerby.replay.timeline.patterns import CODES, Fields, start_in, translate
from passerby_shared.errors import PasserbyError

SEPARATORS = " _-.,"
CHANNEL = re.compile(
    r"(?i)(?:cam|c[aá]m[aeé]ra|kamera|камера|カメラ|通道|(?<![a-z])(?:ch|chan|channel|view|ipc))"
    r"[ _-]?\d{1,3}(?!\d)|(?<![a-z\d])[cd]\d\d?(?![a-z\d])"
)
YEAR_OR_MONTH = r"(19|20)\d\d([-_.]?\d\d)?"
# Folders that say when, or on which disk, and not where.
PERIOD = re.compile(
    rf"(?i){YEAR_OR_MONTH}|\d\d?[-_.]\d\d?[-_.]20\d\d|\d\d(0[1-9]|1[0-2])[0-3]\d|"
    r"(jan|febr?)(uary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|(sept?|nov|dec)(ember)?|"
    r"oct(ober)?|dcim|\d{3}gopro|(mp4)?record\d*|recordings|exports|[ap]m|"
    r"(mon|tues|wednes|thurs|fri|satur|sun)day|morning|afternoon|evening|night|"
    r"(day|hour|part|usb|disk|export|backup)[ _-]?\d+"
)
_DAY = r"(?<!\d)%Y(?P<dash>[-_.]?)%m(?P=dash)%d"
_HOUR = r"(?P<hour>[01]\d|2[0-3]|\d(?=[.:]\d\d[.:]\d\d))"
_END = r"(?!\d)(?:\s?%p(?![a-zA-Z]))?"
_SECOND = r"%Ss?(?:\.?%f)?"
# The table's own fields, beside those that --pattern has.
_FIELDS = {
    "{date}": _DAY,
    "{either}": r"(?<!\d)(?P<one>\d\d?)[-._](?P<two>\d\d?)[-._]%Y",
    "{then}": r"(?:[-_ T.]|,? (?:- |at )?)?",
    "{time}": rf"{_HOUR}(?P<colon>[-_.:h]?)%M(?:(?:(?P=colon)|m){_SECOND})?{_END}"
    r"(?(second)(?:%z(?![a-zA-Z\d])| %Z)?)",
    "{clock}": rf"(?<!\d){_HOUR}(?P<colon>[-_.:h])%M(?:(?P=colon)|m){_SECOND}{_END}(?: %Z)?",
    "{short}": rf"(?<![^_ /-])(?=\d{{6}}|\d\d[-.:h]\d\d)%H[-.:h]?%M(?:[-.:m]?%S)?{_END}",
    "{hour}": r"%Hh?(?![\d.:])",
    "{unix}": r"(?<![^_ /-])%s(?![^_ -])",
    "{channel}": r"(?P<camera>\d{1,3})",
    "{nvr}": r"(?P<camera>[0-6]\d)",
    "{stream}": r"(?i:main|sub|extra\d?)",
    "{reolink}": r"Rec[MS][0-9A-F]{2}_(?P<summer>DST)?",
    "{gopro}": r"(?:GOPR|G[HXP](?P<chapter>\d\d))(?P<part>\d{4})",
    "{kind}": r"[AP]",
    "{rest}": r"(?P<rest>[^/]*)",
}
TABLE_CODES = CODES | {
    name: re.sub(r"%\w", lambda code: CODES[code[0]], regex) for name, regex in _FIELDS.items()
}
DATE = translate("{date}", TABLE_CODES)


@dataclass(frozen=True)
class Layout:
    """A pattern for the end of a path, less its suffix. Without a camera, the folder names it."""

    name: str
    pattern: str
    camera: str = "{}"  # the camera's name, from the text of the field
    utc: bool = False
    needs_day: bool = False  # its digits are a time only under a folder with a date
    in_folder: bool = False  # the time is a folder's, and counts only if such folders differ

    @cached_property
    def regex(self) -> re.Pattern:
        return translate(self.pattern, TABLE_CODES)


DATE_AND_TIME = "date and time"
LAYOUTS = (  # the first that fits a path is used
    Layout("Axis", "*_*_*_{camera}/{number}_{number}/%Y%m%d_%H%M%S_????"),
    Layout("Axis", "%Y%m%d_{number}/{number}_%H%M%S_????"),
    Layout("Dahua", "{date}/{channel}/dav/{number}/%H.%M.%S*", camera="ch{}"),
    Layout("Dahua", "{camera}_{stream}_%Y%m%d%H%M%S*"),
    Layout("Frigate", "{date}/%H/{camera}/%M.%S", utc=True),
    Layout("Frigate export", "{camera}_%Y%m%d_%H%M%S-%Y%m%d_%H%M%S_*"),
    Layout("GoPro", "{gopro}"),
    Layout("HiP2P", "{kind}%y%m%d_%H%M%S_{number}"),
    Layout("Reolink", "{reolink}%Y%m%d_%H%M%S_*"),
    Layout("Reolink", "{nvr}%Y%m%d%H%M%S"),
    Layout("Tapo", "%Y%m%d_%H%M%S_tp{number}"),
    Layout("UniFi", "{camera}{either}{then}{clock}*"),
    Layout("Wyze", "record/%Y%m%d/%H/%M"),
    Layout("Xiaomi", "{number}/{number}M{number}S_%s"),
    Layout("Xiaomi", "{number}M{number}S_%s"),
    Layout("ZoneMinder", "{camera}/{date}/{part}/{part}-video*"),
    Layout("Hikvision or Reolink", "{camera}_%Y%m%d%H%M%S"),
    Layout("Hikvision", "{camera}_%Y%m%d%H%M%S%f"),
    Layout(DATE_AND_TIME, "{date}/%H/%M.%S"),
    Layout(DATE_AND_TIME, "{camera}{date}{then}{time}{rest}"),
    Layout(DATE_AND_TIME, "{camera}{date}{then}{hour}{rest}"),
    Layout("Unix time", "{camera}{unix}{rest}"),
    Layout(DATE_AND_TIME, "{camera}{clock}{rest}", needs_day=True),
    Layout(DATE_AND_TIME, "{camera}{short}{rest}", needs_day=True),
    Layout("time of day", "{camera}{clock}{rest}"),
    Layout(DATE_AND_TIME, "*{date}{then}{time}*/{camera}", in_folder=True),
    Layout(DATE_AND_TIME, "*{date}{then}{hour}*/{camera}", in_folder=True),
    Layout(DATE_AND_TIME, "{date}/{time}/{camera}", in_folder=True),
    Layout(DATE_AND_TIME, "{date}/{hour}/{camera}", in_folder=True),
)
PLAIN = "plain names"


@dataclass(frozen=True)
class Label:
    """What a path says of its recording."""

    path: Path
    folders: tuple[str, ...]  # those that tell it from the other recordings
    name: str  # of the camera; empty if only the folders name it
    shared: int = 0  # how many folders lie above those, and hold every recording
    layout: str = PLAIN
    start: datetime | time | None = None  # with no zone when the path names none
    exact: bool = False  # the name has a date and seconds, so its digits are no counter
    knows_fold: bool = False  # the name tells the two passes of a repeated hour apart
    part: tuple[int, ...] = ()  # its place among its camera's files, if the name numbers them
    rest: str = ""  # what follows the time
    day: str = ""  # text that may name the day, when `start` is a bare time

    @property
    def place(self) -> tuple[str, ...]:
        """Its folders, less those that name a period. With no start time to check them against,
        numbers below such a folder count as periods too."""
        kept: list[str] = []
        numbers_are_time = False
        for folder in self.folders:
            is_time = DATE.search(folder) or PERIOD.fullmatch(folder)
            if is_time or (numbers_are_time and folder.isdecimal()):
                numbers_are_time = not isinstance(self.start, datetime)
                kept += CHANNEL.findall(folder)[:1]
            else:
                kept.append(folder)
        return tuple(kept)


def plain_labels(paths: Sequence[Path]) -> list[Label]:
    """Each recording under its own name, with the folders that they do not all share."""
    levels = zip(*(path.parts[:-1] for path in paths), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return [Label(p, p.parts[shared:-1], p.name if p.is_dir() else p.stem, shared) for p in paths]


def read_labels(paths: Sequence[Path], pattern: str | None = None) -> list[Label]:
    """By the user's pattern, which every path must fit, or else by the table."""
    layouts = LAYOUTS if pattern is None else [_own_layout(pattern)]
    found = [(plain, *_recognise(plain, layouts)) for plain in plain_labels(paths)]
    order = _order_of_dates([fields for _, _, fields in found])
    labels = []
    for plain, layout, fields in found:
        if pattern and not layout:
            raise PasserbyError(f"{plain.path} does not fit --pattern {pattern}: leave it out")
        stated = {name: fields[key] for name, key in order.items() if key in fields}
        try:
            labels.append(_label(plain, layout, {**fields, **stated}) if layout else plain)
        except ValueError:
            raise PasserbyError(f"{plain.path} names a day that does not exist") from None
    return labels


def ambiguous(first: Path, second: Path) -> PasserbyError:
    return PasserbyError(
        f"cannot tell whether {first} and {second} are two cameras or one: say --layout cameras "
        "or --layout parts, or describe their names with --pattern"
    )


def _own_layout(pattern: str) -> Layout:
    pattern = re.sub(r"\.[a-zA-Z\d]{2,4}$", "", pattern.replace("\\", "/"))
    fields = translate(pattern).groupindex.keys()
    day = fields & {"year", "month", "day"}
    if day and (len(day) < 3 or not fields & {"hour", "part"}):
        raise PasserbyError("a date in --pattern needs its year, month, day and hour")
    if not fields & {"hour", "unix", "part", "camera"}:
        raise PasserbyError("--pattern needs a time, {part} or {camera}, as in {camera}_%H%M%S")
    return Layout("--pattern", pattern)


def _recognise(plain: Label, layouts: Sequence[Layout]) -> tuple[Layout | None, Fields]:
    # 2024/01/31 is one date. Its folders stay as empty names, so that they can still be counted.
    above = re.sub(
        r"/((?:19|20)\d\d)([-/])([01]\d)/([0-3]\d)(?=/)",
        lambda day: f"{'/' * day[0].count('/')}{day[1]}-{day[3]}-{day[4]}",
        f"{plain.path.parent.as_posix()}/",
    )
    day = [{}, *(found.groupdict() for found in DATE.finditer(above))][-1]
    for layout in layouts:
        depth = layout.pattern.count("/")
        if (layout.needs_day and not day) or (layout.in_folder and not plain.folders):
            continue
        folders = above.split("/")[:-1] if "{date}" in layout.pattern else plain.path.parts[:-1]
        if found := layout.regex.fullmatch(
            "/".join([*folders[len(folders) - depth :], plain.name])
        ):
            fields = {name: text for name, text in found.groupdict().items() if text}
            return layout, fields if fields.keys() & {"year", "unix"} else {**day, **fields}
    return None, {}


def _order_of_dates(stated: Sequence[Fields]) -> dict[str, str]:
    """Which number of a date like 11-15-2025 is the month, where one of the dates proves it."""
    dates = [(int(fields["one"]), int(fields["two"])) for fields in stated if "one" in fields]
    if any(one > 12 for one, _ in dates):
        return {"day": "one", "month": "two"}
    if any(two > 12 for _, two in dates) or all(one == two for one, two in dates):
        return {"month": "one", "day": "two"}
    return {}


def _label(plain: Label, layout: Layout, fields: Fields) -> Label:
    start, knows_fold = start_in(fields), "summer" in layout.regex.groupindex
    if start is not None and layout.utc:
        start = start.replace(tzinfo=UTC)
    if start is not None and knows_fold:
        start = start.replace(fold=int("summer" not in fields))
    name, rest = layout.camera.format(fields.get("camera", "")), fields.get("rest", "")
    if not CHANNEL.search(name) and (channel := CHANNEL.search(rest)):
        name, rest = f"{name.rstrip(SEPARATORS)}_{channel[0]}", ""
    periods = [folder for folder in plain.folders if folder not in plain.place]
    return replace(
        plain,
        folders=plain.folders[: max(len(plain.folders) - layout.pattern.count("/"), 0)],
        name=name.strip(SEPARATORS),
        layout=layout.name,
        start=start,
        exact={"year", "second"} <= layout.regex.groupindex.keys() and "second" in fields,
        knows_fold=knows_fold,
        part=(int(fields["part"]), int(fields.get("chapter", 0))) if "part" in fields else (),
        rest=rest.strip(SEPARATORS),
        day="/".join([*periods, *(fields.get(key, "") for key in ("one", "two", "year"))]),
    )
