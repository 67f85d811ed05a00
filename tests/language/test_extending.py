"""What happens to a predicate or a condition that says less about itself than the others do."""

from typing import Any

import pytest
from attrs import frozen

from tests.builders import call, events
from traceguard import Policy, diff_policies, lint_policy
from traceguard.engine.index import Index
from traceguard.language.conditions import base
from traceguard.language.conditions.one_of import OneOf
from traceguard.language.conditions.text import Text
from traceguard.language.predicates.base import Predicate
from traceguard.language.predicates.forbidden import Forbidden
from traceguard.language.predicates.max_count import MaxCount
from traceguard.language.predicates.monitor import Breach, Monitor
from traceguard.language.registry import complete
from traceguard.language.rules import Program, Rule
from traceguard.language.selectors import Selector
from traceguard.prover.dominance import covers


class _AtLeast(Monitor):
    def __init__(self, least):
        self._lacking = least

    def update(self, role, event):
        self._lacking -= 1

    def close(self):
        return [Breach(None, [])] * (self._lacking > 0)


@frozen
class AtLeast(MaxCount):
    """It must not inherit the machine of a predicate that means the opposite."""

    tag = "at_least"

    def monitor(self):
        return _AtLeast(self.max)


@frozen
class Mirrors(Text):
    """Holds of palindromes, which none of the prover's own guesses is."""

    tag = "mirrors"

    def on_value(self):
        return lambda value: isinstance(value, str) and len(value) > 30 and value == value[::-1]


def calls(*tests):
    return Selector(("tool_call",), tests)


def policy(*predicates):
    return Policy(Index(Program(tuple(Rule(f"r{n}", p) for n, p in enumerate(predicates)))))


A, B = (calls(OneOf(("name",), (name,))) for name in "ab")


def test_a_missing_piece_fails_on_import():
    @frozen
    class Half(Predicate):
        tag = "half"

    with pytest.raises(
        TypeError, match="Half lacks code, culprit, monitor, roles, takes_scope, words"
    ):
        complete(Half, Predicate)

    @frozen
    class Misnamed(MaxCount):
        tag, culprit = "misnamed", "macth"

    with pytest.raises(TypeError, match="lacks macth"):
        complete(Misnamed, Predicate)


def test_a_field_that_takes_any_value_must_compare_as_json():
    @frozen
    class Loose(Text):
        tag = "loose"
        extra: Any = None

    with pytest.raises(TypeError, match="eq=json_key on 'extra'"):
        complete(Loose, base.Test)


def test_a_subclass_with_a_machine_inherits_no_shortcut():
    @frozen
    class Exactly(MaxCount):
        tag, machine_type = "exactly", MaxCount.machine_type

    assert not covers(Rule("new", MaxCount(A, 2)), Rule("old", Exactly(A, 2)))


def test_a_rule_that_fails_unmatched_takes_no_scope():
    assert (AtLeast(A, 1).is_scopable, MaxCount(A, 1).is_scopable) == (False, True)


def test_a_rule_that_no_event_matches_is_still_closed():
    assert [v.rule for v in policy(AtLeast(A, 1)).evaluate(events(call("b")))] == ["r0"]


def test_a_predicate_without_a_model_is_never_proved_kept():
    three, two = policy(AtLeast(A, 3)), policy(AtLeast(A, 2))
    assert {change.change for change in diff_policies(three, two).changes} == {"unknown"}
    assert diff_policies(three, three).verdict == "equivalent"
    assert lint_policy(policy(AtLeast(A, 3), MaxCount(A, 5))) == []


def test_a_condition_without_a_model_is_never_proved_empty():
    mirrors = Forbidden(
        calls(Mirrors(("name",), "contains", ("x",)), Text(("name",), "contains", ("x",), True))
    )
    assert lint_policy(policy(mirrors, Forbidden(B))) == []
    assert diff_policies(policy(mirrors, Forbidden(B)), policy(Forbidden(B))).verdict == "unknown"
