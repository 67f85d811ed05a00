"""The IR's public JSON form. Left alone, cattrs would coerce values and drop unknown keys."""

import copy
import hashlib
import json
from collections.abc import Callable, Mapping
from functools import cache
from types import GenericAlias
from typing import Any, Literal, get_args, get_origin

import cattrs

from traceguard.core.redaction import shown
from traceguard.core.values import Json, describe_kind, whole_numbers
from traceguard.language.conditions.base import Test
from traceguard.language.predicates.base import Predicate
from traceguard.language.registry import CONDITIONS, PREDICATES
from traceguard.language.rules import Program
from traceguard.language.validation import program_faults

IR_VERSION = 1

_Hook = Callable[[Any, Any], Any]


def to_wire(program: Program) -> dict[str, Json]:
    body = _converter().unstructure(program)
    return {
        "ir_version": IR_VERSION,
        "digest": _digest_of(body["rules"]),
        "file": body["file"],
        "rules": body["rules"],
    }


def digest(program: Program) -> str:
    return _digest_of(_converter().unstructure(program)["rules"])


def from_wire(document: Mapping[str, Json]) -> Program:
    """Raises ValueError unless the document is valid IR whose digest fits its rules."""
    if not isinstance(document, Mapping):
        raise ValueError(f"invalid IR: expected an object, not {describe_kind(document)}")
    body = dict(document)
    if "text" in body:
        raise ValueError("invalid IR: extra field 'text'")
    version, stated_digest = body.pop("ir_version", None), body.pop("digest", None)
    if type(version) is not int or version != IR_VERSION:
        raise ValueError(f"invalid IR: this release reads ir_version {IR_VERSION} only")
    try:
        program = _converter().structure(body, Program)
    except cattrs.BaseValidationError as error:
        fault = cattrs.transform_error(error, format_exception=_explain)[0]
        raise ValueError(f"invalid IR: {shown(fault)}") from None
    for fault in program_faults(program):
        raise ValueError(f"invalid IR: {fault}")
    if stated_digest != digest(program):
        raise ValueError("invalid IR: the digest does not fit the rules; compile the policy again")
    # Literals are still the caller's own lists and objects, and a program must not change.
    return copy.deepcopy(program)


def _explain(error: BaseException, expected: type | None) -> str:
    if isinstance(error, KeyError):
        return "required field missing"
    return (
        str(error)
        if isinstance(error, (ValueError, cattrs.ForbiddenExtraKeysError))
        else "bad value"
    )


@cache
def _converter() -> cattrs.Converter:
    converter = cattrs.Converter(
        forbid_extra_keys=True, unstruct_collection_overrides={tuple: list}
    )
    scalars: Any
    for scalars in (str, int, bool, int | float | str):
        converter.register_structure_hook(scalars, _exactly(*(get_args(scalars) or [scalars])))
    converter.register_structure_hook_func(_is_generic(Literal), _one_of_literal)
    converter.register_structure_hook_func(_is_generic(tuple), _list_of(converter))
    converter.register_unstructure_hook_func(lambda t: t is Any, copy.deepcopy)
    _register_union(converter, Test, CONDITIONS)
    _register_union(converter, Predicate, PREDICATES)
    return converter


def _is_generic(origin: object) -> Callable[[Any], bool]:
    return lambda annotation: get_origin(annotation) is origin


def _exactly(*classes: type) -> _Hook:
    def structure(value: Json, _: Any) -> Json:
        if type(value) not in classes:
            expected = " or ".join(cls.__name__ for cls in classes)
            raise ValueError(f"expected {expected}, not {describe_kind(value)}")
        return value

    return structure


def _one_of_literal(value: Json, literal: Any) -> Json:
    if value not in get_args(literal):
        raise ValueError(f"expected one of {', '.join(get_args(literal))}")
    return value


def _list_of(converter: cattrs.Converter) -> _Hook:
    def structure(value: Json, annotation: Any) -> tuple[Any, ...]:
        as_list: Any = GenericAlias(list, get_args(annotation)[0])
        return tuple(converter.structure(_exactly(list)(value, None), as_list))

    return structure


def _register_union(converter: cattrs.Converter, base: type, classes: Mapping[str, type]) -> None:
    """Not cattrs's own tagged union, which would write the tag last."""

    def structure(value: Json, _: Any) -> Any:
        members = dict(_exactly(dict)(value, None))
        tag = members.pop("node", None)
        if tag not in list(classes):
            raise ValueError(f"'node' must be one of {', '.join(classes)}")
        return converter.structure(members, classes[tag])

    converter.register_structure_hook_func(lambda cls: cls is base, structure)
    converter.register_unstructure_hook_func(
        lambda cls: cls is base, lambda node: {"node": node.tag, **converter.unstructure(node)}
    )


def _digest_of(rules: list[Json]) -> str:
    return hashlib.sha256(_meaning({"rules": rules}).encode()).hexdigest()


def _meaning(node: dict[str, Json]) -> str:
    """A wire node as text that leaves out layout, descriptions and every order without effect."""
    members = {}
    for name, value in node.items():
        if name in ("rules", "tests"):
            value = sorted(set(map(_meaning, value)))
        elif name in ("values", "types"):
            value = sorted({json.dumps(whole_numbers(item), sort_keys=True) for item in value})
        elif name == "per":
            columns = zip(
                *([(key["role"], path) for path in key["paths"]] for key in value), strict=True
            )
            value = sorted(map(sorted, columns))
        elif isinstance(value, dict) and name != "span":
            value = _meaning(value)
        if name not in ("span", "description"):
            members[name] = whole_numbers(value)
    return json.dumps(members, sort_keys=True)
