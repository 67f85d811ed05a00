"""W_TYPE_MISMATCH: a literal of another JSON kind than the value that it is compared with."""

from collections.abc import Iterator

from traceguard.analysis.subject import Flag, Subject, named
from traceguard.core.message import listed
from traceguard.core.redaction import shown
from traceguard.core.values import kind_of, path_text, with_article
from traceguard.ir.nodes import Compare, OneOf, literals

_HINT = 'values compare as JSON, so "3" is not 3, and 1 is not true'


def flags(subject: Subject) -> Iterator[Flag]:
    for rule, selector, test in subject.tests():
        if not isinstance(test, (OneOf, Compare)):
            continue
        for _, from_schema, known in subject.facts(selector, test.path):
            # That no trace happens to hold a null does not make a test for one wrong.
            kinds = {kind_of(value) for value in literals(test) if from_schema or value is not None}
            if known.kinds and (odd := sorted(kinds - known.kinds)):
                actual = shown(listed(map(with_article, sorted(known.kinds)), "or"))
                fact = f"its schema says {actual}" if from_schema else f"traces show only {actual}"
                tested = f"{shown(path_text(test.path))} is compared with {with_article(odd[0])}"
                yield Flag(rule, test.span, f"{named(rule)}: {tested}, but {fact}", _HINT)
