"""Which names announce a secret: keys of objects, labels in text, and flags."""

import re
from functools import lru_cache

NAME_KEYS = ("name", "key")
VALUE_KEY = "value"
"""The members of a pair such as {"name": "DB_PASSWORD", "value": "..."}, in lower case."""

_SECRET_WORDS = (
    *("password", "passwords", "passwd", "passphrase", "secret", "secrets", "token"),
    *("authorization", "credential", "credentials", "apikey", "apikeys", "secretkey"),
)
_SECRET_PAIRS = {"apikey", "apikeys", "accesskey", "privatekey", "accesstokens", "authtokens"}
_MEASURES = {"count", "limit", "usage", "budget", "length", "type"}

AMBIGUOUS_WORDS = ("key", "pass", "pwd")
"""Secret or not by the word in front: `db_pass` is, and `boarding_pass` is not."""
_SECRET_QUALIFIERS = (
    *("db", "database", "sql", "pg", "postgres", "redis", "smtp", "ftp", "ssh", "proxy", "admin"),
    *("root", "auth", "master", "signing", "encryption", "openai", "anthropic", "stripe", "aws"),
)
_PLAIN_QUALIFIERS = {
    *("primary", "foreign", "sort", "partition", "cache", "idempotency", "public", "object"),
    *("issue", "project", "boarding", "first", "second"),
}


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a key such as `clientSecret` or `X-Api-Key` announces a secret."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    if not words or words[-1] in _MEASURES:
        return False
    return (
        any(word.endswith(_SECRET_WORDS) for word in words)
        or not _SECRET_PAIRS.isdisjoint(map(str.__add__, words, words[1:]))
        or words[-1] in ("cookie", "cookies")
        or _is_qualified(name, words)
    )


def _is_qualified(name: str, words: list[str]) -> bool:
    if len(words) < 2 or words[-1] not in AMBIGUOUS_WORDS:
        return False
    if f"_{words[-1].upper()}" in name:  # an environment variable gets no benefit of the doubt
        return words[-2] not in _PLAIN_QUALIFIERS
    return words[-2].endswith(_SECRET_QUALIFIERS)
