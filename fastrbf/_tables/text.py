"""What the values of a column of text or objects stand for."""

import datetime
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from numbers import Real

import numpy as np

_EPOCH = datetime.datetime(1970, 1, 1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=datetime.UTC)
_TICK = datetime.timedelta(microseconds=1)
_NUMERIC = Real | Decimal | np.bool_ | datetime.timedelta
_TRUTH = {"true": 1.0, "false": 0.0}
_WHOLE = re.compile(r"[-+]?\d+")
# With any separators, and perhaps a currency, a percent sign or an accountant's brackets.
_NUMBER = re.compile(r"[-+\u2212(]?[$€£¥]?\s?-?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s?[%$€£¥)-]?")
_WITH_UNIT = re.compile(r"(?P<before>\D{0,12}?)-?(?P<number>\d[\d.,]*)(?P<after>(\D{1,12}\d?)?)")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<date>\d{4}[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ](?:\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})"
    r"(?:(?:T|,? )(?P<hour>\d\d?)(?P<rest>:[:.\d]+) ?(?P<half>[AP]M)?"
    r" ?(?:(?P<offset>Z|[-+][:\d]+)|UTC|GMT)?)?",
    re.IGNORECASE,
)
# A time of day, or a duration as Python and pandas write it.
_TIME = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<hour>\d+):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[AP]M)?",
    re.IGNORECASE,
)
_WITH_TIME = re.compile(r".{0,30}(?<![\w:])\d+:[0-5]\d(?!\d).{0,30}|.{0,30}T\d\d:\d\d.{0,30}")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:[-+:.\dZ]+)?")
_MARKER = re.compile(r"\W*|#.*|n\.?/?a\.?|nan|nat|null|nil|none|missing|unknown", re.IGNORECASE)
_MOST_LABELS = 20  # such as "36 mm"; more of them are measurements
_FEWEST_LOOKALIKES = 5  # a few numbers beside other text are labels, such as "4" and "5 or more"


def level_of(value: object) -> str | None:
    """The text by which a level is matched; None for a gap. 7 and 7.0 are both "7"."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, int):
        return str(value)
    if isinstance(value, bytes):
        return level_of(value.decode(errors="backslashreplace"))
    if isinstance(value, float | np.floating) and abs(float(value)) < 1e38:
        if float(value).is_integer():
            return str(int(value))
        single = np.float32(value)  # a float32's 0.1 is to match a float64's
        return str(single if float(single) == float(value) else value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return None if value is None else str(value)


def number_of(value: object) -> float | None:
    """NaN for a gap, and None for what is no number."""
    if isinstance(value, Real | Decimal | np.bool_):
        return float(value)
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(days=1)
    if (text := level_of(value)) is None:
        return np.nan
    try:
        return float(text)
    except ValueError:
        return _TRUTH.get(text.lower())


def days_of(value: object, order: str) -> float | None:
    """Since 1970, in UTC if there is a time zone. NaN for a gap, and None for what is no date.

    `order` is "dmy" or "mdy". It matters only if neither the year nor a month's name shows it, and
    such a date is not read under "ymd". Under "hms" the value is a time of day, or a duration.
    """
    if (text := level_of(value)) is None:
        return np.nan
    if order == "hms":
        return _days_in(text)
    try:
        moment = datetime.datetime.fromisoformat(
            text if _ISO_DATE.fullmatch(text) else _as_iso(text, order)
        )
    except ValueError:
        return None
    return (moment - (_EPOCH_IN_UTC if moment.tzinfo else _EPOCH)) // _TICK / 86_400e6


def _days_in(time: str) -> float | None:
    if not (match := _TIME.fullmatch(time)):
        return None
    seconds = 3600 * _hour(match) + 60 * int(match["minute"]) + float(match["second"] or 0)
    return int(match["days"] or 0) + seconds / 86_400


def _hour(match: re.Match[str]) -> int:
    hour = int(match["hour"] or 0)
    return hour % 12 + 12 * (match["half"].upper() == "PM") if match["half"] else hour


def _as_iso(text: str, order: str) -> str:
    if not (match := _DATE.fullmatch(text)):
        raise ValueError("it is no date")
    parts = re.findall(r"\w+", match["date"].lower())
    if len(parts[0]) == 4 and parts[0].isdigit():
        order = "ymd"
    elif not (parts[0] + parts[1]).isdigit():
        order = "dmy" if parts[0].isdigit() else "mdy"
    elif order == "ymd":
        raise ValueError("the order of the day and the month is unknown")
    year, month, day = (parts[order.index(part)] for part in "ymd")
    century = 0 if len(year) == 4 else 2000 if year < "69" else 1900  # as POSIX has it
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
    time = f"{_hour(match):02}{match['rest'] or ':00'}{match['offset'] or ''}"
    return f"{century + int(year):04}-{number:02}-{int(day):02}T{time}"


def kind_of(values: list[object], n_rows: int, name: str) -> tuple[str, str]:
    """The kind of a column with these distinct values, and the order of its dates' parts.

    Numbers in disguise, and dates that could be read in two ways, raise an error.
    """
    present = [value for value in values if level_of(value) is not None]
    has_numbers = any(isinstance(value, _NUMERIC) for value in present)
    if (has_numbers or not present) and None not in map(number_of, present):
        return "number", "ymd"

    def fits(order: str) -> bool:
        return all(days_of(value, order) is not None for value in present)

    orders = ["ymd"] if fits("ymd") else list(filter(fits, ["dmy", "mdy"]))
    if len(orders) == 1:
        return "date", orders[0]
    texts = [str(level_of(value)) for value in present]
    # Beside "1:02:10", "59:30" could be minutes or hours.
    if fits("hms") and len({text.count(":") for text in texts}) == 1:
        return "date", "hms"
    declare = "If it is a category, name it in categorical_features."
    odd = _disguise(texts, _DATE, lambda text: days_of(text, "ymd") is not None)
    if not odd and len(texts) > _MOST_LABELS:
        odd = _disguise(texts, _WITH_TIME, lambda text: days_of(text, "hms") is not None)
    if odd:
        raise ValueError(
            f"{name} looks like dates or times, but the string {odd!r} is in no known format, or "
            f"could be read in two ways. Write them in ISO format, or convert them, as with "
            f"pandas.to_datetime and their format. {declare}"
        )
    if all(map(_WHOLE.fullmatch, texts)):
        return "number" if _are_amounts(texts, n_rows) else "category", "ymd"
    if odd := _disguise(texts, _NUMBER, lambda text: number_of(text) is not None):
        raise ValueError(
            f"{name} looks like numbers, but has the string {odd!r}. Read it as numbers, as with "
            f"read_csv's na_values, decimal and thousands, or pandas.to_numeric. {declare}"
        )
    if len(texts) > _MOST_LABELS and (odd := _measurement(texts)):
        raise ValueError(
            f"{name} looks like numbers with a unit, as in the string {odd!r}. "
            f"Remove the unit. {declare}"
        )
    return "category", "ymd"


def _measurement(texts: list[str]) -> str | None:
    """One of the texts, if they are numbers with the same unit.

    Text before a whole number makes a name, such as "shop 17", unless it has a currency's sign.
    """
    if not _disguise(texts, _WITH_UNIT, lambda text: False):
        return None
    matches = list(filter(None, map(_WITH_UNIT.fullmatch, texts)))
    befores = {match["before"] for match in matches}
    if len(befores) > 1 or len({match["after"].rstrip("s")[-1:] for match in matches}) > 1:
        return None
    before = befores.pop()
    is_amount = (
        not before
        or "Sc" in map(unicodedata.category, before)
        or any(re.search(r"[.,]\d", match["number"]) for match in matches)
    )
    return matches[0].string if is_amount else None


def _are_amounts(texts: list[str], n_rows: int) -> bool:
    """Whole numbers in text are codes, unless they are too diverse to learn as such.

    Codes may also show themselves by a fixed length, by leading zeros, or by counting the rows.
    """
    numbers = list(map(int, texts))
    return (
        len(texts) > max(n_rows / 4, _MOST_LABELS)
        and len(set(map(len, texts))) > 1
        and list(map(str, numbers)) == texts
        and max(numbers) - min(numbers) >= len(texts)
    )


def _disguise(
    texts: list[str], pattern: re.Pattern[str], is_proper: Callable[[str], bool]
) -> str | None:
    """If nearly all the texts fit the pattern, one that shows why they were not converted."""
    others, allowed = [], max(3, len(texts) // 50)
    for text in texts:
        if not pattern.fullmatch(text):
            others.append(text)
            allowed += bool(_MARKER.fullmatch(text))
            if len(others) > allowed:
                return None
    lookalikes = len(texts) - len(others)
    if not lookalikes or (
        lookalikes < _FEWEST_LOOKALIKES and not all(map(_MARKER.fullmatch, others))
    ):
        return None
    return next((text for text in others + texts if not is_proper(text)), (others + texts)[0])
