"""Compiling a whole policy."""

import os
import re
from collections.abc import Mapping
from typing import Any

from traceguard.compiler.contract import CONTRACT_KEYS
from traceguard.compiler.diagnostics import PolicyParseError
from traceguard.compiler.reader import Reader, load, read_source
from traceguard.compiler.rules import RuleReader
from traceguard.compiler.tree import Problem, Scalar, YamlNode
from traceguard.core.redaction import shown_rule
from traceguard.language.rules import Program, Rule

_KEYS = ("rules", *CONTRACT_KEYS)


def compile_file(path: str | os.PathLike[str]) -> Program:
    return compile_source(read_source(path, PolicyParseError), os.fspath(path))


def compile_source(source: str | Mapping[str, Any], file: str | None = None) -> Program:
    def lower(reader: Reader, root: YamlNode) -> Program:
        _refuse_other_input(root, file)
        return Program(_rules(reader, root), file, reader.source.text)

    return load(source, file, lower, PolicyParseError)


def _refuse_other_input(root: YamlNode, file: str | None) -> None:
    """Names the cause where the input is something else than a policy."""
    if isinstance(root, Scalar):
        if file is None and re.search(r"\.(ya?ml|json)$|^[^\s]*[/\\]", root.text):
            hint = "a str is read as YAML text; to read a file, pass a pathlib.Path"
            raise Problem("this looks like a file name, not a policy", root.start, root.end, hint)
    elif root.is_mapping:
        keys = {key.text for key in root.children[::2] if isinstance(key, Scalar)}
        if "ir_version" in keys:
            hint = "pass the YAML that it was compiled from, or load it with Policy.from_ir"
            raise Problem("this is compiled IR, not a policy", root.start, root.start, hint)


def _rules(reader: Reader, root: YamlNode) -> tuple[Rule, ...]:
    rules: dict[str, Rule | None] = {}
    for key, entry in (reader.fields(root, "a policy", _KEYS) or {}).items():
        is_rules = key == "rules"
        lowered = (
            RuleReader(reader).rules(entry.value) if is_rules else CONTRACT_KEYS[key](reader, entry)
        )
        for node, rule_id, rule in lowered:
            if rule_id in rules:
                reader.error(node, f"duplicate rule id '{shown_rule(rule_id)}'")
            rules[rule_id] = rule
    if not rules and not reader.problems:
        reader.error(root, "the policy has no rule, so every trace would pass")
    return tuple(rule for rule in rules.values() if rule)
