"""Random policies and traces over one small vocabulary, so that rules and events often meet.

Each takes a `random.Random`: Hypothesis supplies one that it can shrink, and the exhaustive
analysis tests supply a seeded one.
"""

import copy
import json

from tests.reference import ROLES

TOOLS = ["a", "b", "c"]
VALUES = [1, 1.0, 2, True, "1", "x", "Xy", None, [1], [True], {"k": 1}, '{"k": 1}', float("nan")]
SCALARS = [1, 2, True, "1", "x", None]
PATHS = ["arguments.k", "arguments.n", "output.k", "output.k.k"]
KEYS = ["name", "arguments.k", "arguments", "call_id", "type", "agent", ["name", "arguments.k"]]


def some(rng, items):
    return rng.sample(items, rng.randint(1, 2))


def condition(rng, path):
    negation = rng.choice(["", "not "])
    text = rng.choice(["contains", "icontains", "starts_with", "ends_with"])
    ordering = rng.choice(["<", "<=", ">", ">="])
    return rng.choice(
        [
            f"{path} {rng.choice(['==', '!='])} {json.dumps(rng.choice(VALUES[:-1]))}",
            f"{path} {ordering} {json.dumps(rng.choice([1, 1.5, 2, 'x']))}",
            f"{path} {negation}in {json.dumps(some(rng, VALUES[:-1]))}",
            f"{path} {negation}{text} {json.dumps(some(rng, ['x', 'y', '1', 'Xy']))}",
            f"len({path}) {rng.choice(['==', '!=', '<', '>='])} {rng.randint(0, 2)}",
            f"{path} {rng.choice(['exists', 'missing'])}",
        ]
    )


def flat_selector(rng):
    return rng.choice(
        [
            {"name": rng.choice(TOOLS)},
            {"name": rng.choice(TOOLS)},
            {"name": some(rng, TOOLS)},
            {"type": "tool_result", "name": rng.choice(TOOLS)},
            {"type": rng.choice(["tool_call", "tool_result", "user_message", "final_answer"])},
            {"name": rng.choice(TOOLS), "arguments": {"k": rng.choice(SCALARS)}},
            rng.choice([{"agent": "p"}, {"type": "handoff", "to": "p"}]),
        ]
    )


def selector(rng):
    if rng.random() < 0.5:
        return flat_selector(rng)
    return rng.choice(
        [
            {"type": ["tool_call", "tool_result"], "where": condition(rng, rng.choice(PATHS[:2]))},
            {"type": "tool_result", "where": [condition(rng, path) for path in some(rng, PATHS)]},
            {
                "where": condition(
                    rng, rng.choice(["content", "name", "arguments", "output", "type"])
                )
            },
            {"outcome": some(rng, ["succeeded", "failed", "denied"])},
            {"side_effect": rng.random() < 0.5},
            {"name": some(rng, TOOLS), "output": {"k": rng.choice(SCALARS)}},
        ]
    )


def rule(rng, name, flat=False):
    pick = flat_selector if flat else selector
    kind = rng.choice(list(ROLES))
    body = {role: pick(rng) for role in ROLES[kind]}
    body |= {
        "max_count": {"max": rng.randint(0, 2)},
        "within_events": {"window": rng.randint(1, 3)},
    }.get(kind, {})
    made = {"id": name, kind: body}
    if flat:
        return made
    if kind == "before" and rng.random() < 0.3:
        return made | {"causal": True}
    if rng.random() < 0.4:
        made["reset"] = pick(rng)
    if rng.random() < 0.3:
        made["per"] = rng.choice(KEYS)
    elif rng.random() < 0.15:
        roles = ROLES[kind] + ["reset"] * ("reset" in made and rng.random() < 0.5)
        made["per"] = {
            role: rng.choice(["arguments.k", "arguments.n", "output.k"]) for role in roles
        }
    return made


def contract(rng):
    keys = {
        "required": some(rng, TOOLS),
        "forbidden": some(rng, TOOLS),
        "allowed": rng.sample(TOOLS, rng.randint(0, 2)),
        "max_calls": {rng.choice(TOOLS): rng.randint(0, 2)},
        "before": [rng.sample(TOOLS, 2)],
        "allow_side_effects": False,
    }
    return {key: value for key, value in keys.items() if rng.random() < 0.15}


def policy(rng, flat=False):
    return {"rules": [rule(rng, f"r{n}", flat) for n in range(rng.randint(1, 3))]} | contract(rng)


def edited(rng, original, flat=False):
    """The policy after one edit of the kind that a pull request makes."""
    result = copy.deepcopy(original)
    rules = result["rules"]
    target = rng.choice(rules)
    (kind,) = set(target) & set(ROLES)
    removable = [key for key in ("per", "reset", "causal") if key in target]
    bounds = [key for key in ("max", "window") if key in target[kind]]
    edit = rng.choice(["add", "selector", "selector", "delete", "bound", "modifier", "modifier"])
    if edit == "delete" and len(rules) > 1:
        rules.remove(target)
    elif edit == "bound" and bounds:
        target[kind][bounds[0]] += rng.randint(1, 3)
    elif edit == "modifier" and removable:
        key = rng.choice(removable)
        del target[key]
        if key == "reset" and isinstance(target.get("per"), dict):
            target["per"].pop("reset", None)
    elif edit == "add":
        rules.append(rule(rng, "added", flat))
    else:
        target[kind][rng.choice(ROLES[kind])] = (flat_selector if flat else selector)(rng)
    return result


def maybe(rng, chance, **fields):
    return {key: rng.choice(values) for key, values in fields.items() if rng.random() < chance}


def payload(rng):
    if rng.random() < 0.1:
        return rng.choice(['{"k": 1}', "x", None])
    return maybe(rng, 0.8, k=VALUES if rng.random() < 0.4 else [1, 2], n=VALUES)


def event(rng, seq):
    """Often a valid event; sometimes one with a field missing, mistyped or out of place."""
    kind = rng.choice(["tool_call", "tool_result"] * 4 + ["user_message", "final_answer", "other"])
    kind = rng.choice(["run_start", "handoff", "thinking"]) if kind == "other" else kind
    made = {"type": kind, "seq": seq if rng.random() < 0.9 else rng.choice([1, True, None])}
    made |= maybe(rng, 0.2, agent=["p", "q", None])
    made |= {"parents": some(rng, [seq - 1, seq - 2, 1, seq, True])} if rng.random() < 0.5 else {}
    if kind in ("tool_call", "tool_result") or rng.random() < 0.1:
        made |= maybe(rng, 0.95, call_id=["1", "2"], name=[*TOOLS * 6, 5], arguments=[payload(rng)])
    if kind == "tool_result":
        made |= maybe(rng, 0.8, output=[payload(rng)], side_effect=[True, False, False, 1])
        made |= maybe(rng, 0.3, is_error=[True, False, 1], outcome=["denied", "failed", None])
    return made | maybe(rng, 0.9, content=["x", "Xy", ""], to=["p", "q"], metadata=[{"agent": "p"}])


def trace(rng, longest=12):
    if rng.random() < 0.15:
        return [step(rng) for _ in range(rng.randint(1, max(1, longest // 2)))]
    events = [event(rng, seq) for seq in range(1, rng.randint(1, longest) + 1)]
    return events if any(e["type"] != "thinking" for e in events) else trace(rng, longest)


def step(rng):
    row = {"name": rng.choice(TOOLS), "side_effect": rng.choice([True, False, None])}
    return row | maybe(
        rng, 0.8, outcome=["succeeded", "failed"], arguments=[payload(rng)], agent=["p"]
    )
