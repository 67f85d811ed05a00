"""RFC 3339 instants."""

import re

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
