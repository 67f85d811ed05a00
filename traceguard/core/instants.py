"""RFC 3339 instants."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decimal import Decimal

# These run on every event. Spelt without `?` and `{4}`, they take half the time.
_YEAR = "[0-9]" * 4
_ZONE = r"(?:|\.[0-9]+)(?:[Zz]|\+00:00)"
_DAY = (
    r"(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"
    r"|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
)
_TIME = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
_match_ordinary = re.compile(rf"{_YEAR}-{_DAY}[Tt]{_TIME}{_ZONE}").fullmatch
"""Every real instant but those on a leap day or in a leap second."""
_RARE_INSTANT = rf"({_YEAR})-(0[1-9]|1[0-2])-([23][0-9])[Tt](?:{_TIME}|(23:59:60)){_ZONE}"


def is_utc_instant(value: str) -> bool:
    if _match_ordinary(value):
        return True
    if not (match := re.fullmatch(_RARE_INSTANT, value)):
        return False
    from calendar import monthrange

    year, month, day = map(int, match.groups()[:3])
    last_day = monthrange(year or 400, month)[1]  # the calendar repeats every 400 years
    return day == last_day if match[4] else day <= last_day


_ANY_INSTANT = (
    r"([0-9]{4}-[0-9]{2}-[0-9]{2})[Tt ]([0-9]{2}:[0-9]{2}):([0-5][0-9]|60)(\.[0-9]{1,18})?"
    r"([Zz]|[+-][0-9]{2}:[0-5][0-9])?"
)


def seconds_since_epoch(text: str) -> "tuple[Decimal, bool] | None":
    """An instant in any zone, and whether it states one. None if the text is no instant."""
    from datetime import datetime
    from decimal import Decimal

    if not (match := re.fullmatch(_ANY_INSTANT, text)):
        return None
    day, minute, second, fraction, zone = match.groups("")
    try:
        whole = int(datetime.fromisoformat(f"{day}T{minute}{zone.upper() or 'Z'}").timestamp())
    except (ValueError, OverflowError):
        return None
    return whole + Decimal(second + fraction), bool(zone)
