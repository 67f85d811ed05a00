"""Near spellings, for "did you mean" hints."""

from collections.abc import Iterable

from traceguard.core.redaction import shown

_LONGEST_COMPARED = 100


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The closest known word, if any is close enough to suggest."""
    from difflib import get_close_matches

    folded = {name.lower(): name for name in sorted(known)}
    matches = get_close_matches(word[:_LONGEST_COMPARED].lower(), folded, n=1, cutoff=0.7)
    return folded[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    match = nearest(word, known)
    return None if match is None else f"did you mean '{shown(match)}'?"
