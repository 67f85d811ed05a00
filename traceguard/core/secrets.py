"""Finding secrets in text. Every search here is linear in the length of the text.

The patterns are kept as strings so that a run which prints nothing never compiles them.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

Range = tuple[int, int]

# Not inside a word, unless that "word" is the tail of an escape such as \n or %20.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2}))"
_PHONE_START = rf"(?<![_-])(?<!\d\.){_START}"
_LINE = r"[-. ]?\d{3}[-. ]?\d{4}(?!\d)"

# Group 1 is the secret. Possessive repeats keep a failed match from being tried again.
_SHAPES = (
    r"""(?:[Bb]earer|BEARER)(?:\s++|%20)([^\s"'\\,;<>]++)""",
    rf"(?=sk-){_START}(sk-[A-Za-z0-9_-]{{6,}}+)",
    r"((?:sk_live_|sk_test_|gh[pousr]_|github_pat_)[A-Za-z0-9_]{4,}+|AKIA[A-Za-z0-9]{8,}+)",
    r"://[^\s:/]*+:([^\s/]+)@",
    rf"(\+1[-. ]?(?:\(\d{{3}}\)|\d{{3}}){_LINE}|\(\d{{3}}\){_LINE})",
    rf"(?=\d){_PHONE_START}((?:1[-. ])?\d{{3}}(?=[-. ]){_LINE})",
    # Ten bare digits, but not a Unix time from 2017 to 2033.
    rf"(?=\d){_PHONE_START}(?!1[5-9])(\d{{10}})(?!\w|-\w|\.\d)",
)

_DOMAIN = r"@(?:[\w-]++\.)+[^\W\d_]{2,}"
_LOCAL_PART_REVERSED = r"[\w.%+-]++(?:'[\w.%+-]++)?"
_LONGEST_LOCAL_PART = 256

_LABEL = r"""(?xi)
    (?P<label>
        (?:(?:api|access|private)[ _-]?key|pass(?:word|wd|phrase)|secret|token
           |authorization|credential)
        [\w-]{0,40}+ )
    (?: \\{0,8}+["']?\]?\s*+(?:=>|[!:=]=?(?<!!))\s*+
      | [ ]++(?:not[ ]++)?(?:in|i?contains|starts_with|ends_with|[<>]=?)[ ]*+(?=["\[\d])
      | [ ]++(?:is:?[ ]++)?(?=["']|[^\s\d]{0,40}+\d\S{2}|\S{5,40}\d) )
"""
_FLAG = r"(?i)--(?P<label>[\w-]{1,40}+)[ ]++(?!-)"
_VALUE = r"""(?xs)
      "((?:[^"\\]|\\.)*+)
    | '((?:[^'\\]|\\.|'')*+)
    | \\{1,8}+"((?:[^\\]|\\\\\\"|\\(?!"))*+)
    | ([\[{|>].*)  # a structure or a YAML block has no end that we can trust
    | ((?:(?i:basic|bearer|digest|token)[ ]++)?\S++)
"""

_SECRET_WORDS = (
    *("password", "passwords", "passwd", "passphrase", "secret", "secrets", "token"),
    *("authorization", "credential", "credentials", "apikey", "apikeys"),
)
_SECRET_PAIRS = {"apikey", "apikeys", "accesskey", "privatekey", "accesstokens", "authtokens"}
_MEASURES = {"count", "limit", "usage", "budget", "length", "type"}


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a key such as `clientSecret` or `X-Api-Key` announces a secret."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    if not words or words[-1] in _MEASURES:
        return False
    pairs = set(map(str.__add__, words, words[1:]))
    return any(word.endswith(_SECRET_WORDS) for word in words) or bool(pairs & _SECRET_PAIRS)


def secret_ranges(text: str) -> list[Range]:
    """Where the secrets are: in order, and merged where they touch."""
    found = [match.span(1) for shape in _SHAPES for match in re.finditer(shape, text)]
    found += [*_emails(text), *_labelled(_LABEL, text), *_labelled(_FLAG, text)]
    merged: list[Range] = []
    for start, end in sorted(found):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif start < end:
            merged.append((start, end))
    return merged


def _emails(text: str) -> Iterator[Range]:
    # Start from the @ and look left: searching from every letter would be quadratic.
    for domain in re.finditer(_DOMAIN, text):
        at = domain.start()
        left = text[max(0, at - _LONGEST_LOCAL_PART) : at][::-1]
        if local := re.match(_LOCAL_PART_REVERSED, left):
            yield at - local.end(), domain.end()


def _labelled(label_pattern: str, text: str) -> Iterator[Range]:
    labels, values = re.compile(label_pattern), re.compile(_VALUE)
    position = 0
    while label := labels.search(text, position):
        position = label.end()
        if is_secret_name(label["label"]) and (value := values.match(text, position)):
            yield value.span(value.lastindex or 0)
            position = value.end()
