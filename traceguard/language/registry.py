"""Every predicate and every kind of condition. One that lacks a piece fails here, on import."""

import inspect
from importlib import import_module
from typing import Any

import attrs

from traceguard.language.conditions.base import Test
from traceguard.language.predicates.base import Phase, Predicate

_PREDICATES = (
    "before.Before",
    "after.After",
    "never_after.NeverAfter",
    "max_count.MaxCount",
    "within_events.WithinEvents",
    "one_event.Never",
    "one_event.Every",
    "required.Required",
    "forbidden.Forbidden",
    "forbidden.NoSideEffect",
    "max_count.CallBudget",
    "order.Order",
)
_CONDITIONS = (
    "one_of.OneOf",
    "one_of.RequiredOneOf",
    "compare.Compare",
    "length.Length",
    "text.Text",
    "exists.Exists",
)


def complete(cls: Any, base: type) -> Any:
    """The class, if it has all that its base asks for."""
    fields: dict[str, Any] = attrs.fields_dict(cls)
    lacking = [name for name in inspect.get_annotations(base) if not hasattr(cls, name)]
    lacking += cls.__abstractmethods__
    lacking += [] if "tag" in vars(cls) else ["a tag of its own"]
    if base is Predicate and not lacking:
        lacking += [name for name in (*cls.roles, *cls.bounds) if name not in fields]
        lacking += {cls.culprit, cls.tested_by, cls.expects} - {None, *cls.roles}
        if not set(cls.roles.values()) <= {Phase.JUDGE, Phase.RECORD}:
            lacking.append("the phase JUDGE or RECORD for each role")
    # Python takes True for 1, and the index merges selectors that are equal.
    loose = (each for each in fields.values() if "Any" in str(each.type) and not each.eq_key)
    lacking += [f"eq=json_key on '{each.name}'" for each in loose]
    if lacking:
        raise TypeError(f"{cls.__name__} lacks {', '.join(sorted(lacking))}")
    return cls


def _by_tag(folder: str, names: tuple[str, ...], base: type) -> dict[str, Any]:
    places = (f"traceguard.language.{folder}.{name}".rpartition(".") for name in names)
    classes = [complete(getattr(import_module(file), name), base) for file, _, name in places]
    if len({cls.tag for cls in classes}) < len(classes):
        raise TypeError(f"two {folder} have one tag")
    return {cls.tag: cls for cls in classes}


PREDICATES: dict[str, type[Predicate]] = _by_tag("predicates", _PREDICATES, Predicate)
CONDITIONS: dict[str, type[Test]] = _by_tag("conditions", _CONDITIONS, Test)
OPERATORS = {operator: cls for cls in CONDITIONS.values() for operator in cls.operators}
