"""W_RESET_NEVER_APPLIES: a reset's `per` key can never be that of what it should forget."""

from collections.abc import Hashable, Iterator

from traceguard.core.values import KeyPath, json_key
from traceguard.language.conditions.one_of import OneOf
from traceguard.language.phrases import path_phrase
from traceguard.language.predicates.base import Phase
from traceguard.language.selectors import Selector
from traceguard.lint.linted import Flag, LintedPolicy, named


def flags(policy: LintedPolicy) -> Iterator[Flag]:
    for rule in policy.rules:
        for role, selector in rule.selectors():
            if not rule.reset or rule.phase(role) is not Phase.RECORD:
                continue
            for own, other in zip(rule.key_paths("reset"), rule.key_paths(role), strict=False):
                mine, theirs = _values(rule.reset, own), _values(selector, other)
                if mine is not None and theirs is not None and mine.isdisjoint(theirs):
                    message = (
                        f"{named(rule)}: 'reset' forgets only its own key, and its "
                        f"{path_phrase(own)} is never that of '{role}'"
                    )
                    hint = f"to forget every key, leave 'reset' out of 'per': per: {{{role}: ...}}"
                    yield Flag(rule, rule.reset.span, message, hint)
                    break


def _values(selector: Selector, path: KeyPath) -> frozenset[Hashable] | None:
    """All that a matching event can hold at the path, if the selector lists them."""
    tests = (test for test in selector.tests if isinstance(test, OneOf) and not test.negated)
    lists = [frozenset(map(json_key, test.values)) for test in tests if test.path == path]
    lists += [frozenset(selector.types)] if path == ("type",) and selector.types else []
    return frozenset.intersection(*lists) if lists else None
