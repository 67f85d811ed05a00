"""A naive evaluator, written from the manual's definitions. It shares no code with the package.

It takes a policy as the mapping that a user would write, and a list of event dicts. Each rule
is a direct, quadratic reading of its definition, with no index and no running state.
"""

import json
import operator
import re

ABSENT, UNSURE = object(), object()
ENVELOPE = ["seq", "ts", "run_id", "type", "agent", "parents"]
FIELDS = {
    "run_start": ["metadata"],
    "user_message": ["content"],
    "assistant_message": ["content"],
    "tool_call": ["call_id", "name", "arguments"],
    "tool_result": ["call_id", "name", "arguments", "output", "is_error", "outcome", "side_effect"],
    "handoff": ["from", "to"],
    "error": ["message", "code"],
    "final_answer": ["content"],
    "run_end": ["status"],
}
NEEDED = ["seq", "ts", "run_id", "type", "content", "call_id", "name", "from", "to", "message"]
COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
COMPARISONS |= {">": operator.gt, ">=": operator.ge}
ROLES = {
    "before": ["earlier", "later"],
    "after": ["earlier", "later"],
    "never_after": ["trigger", "forbidden"],
    "max_count": ["match"],
    "within_events": ["start", "end"],
}


def evaluate(policy, trace):
    """Sorted (line, code, rule, slice), where a slice is a tuple of (line, role)."""
    events = views(trace)
    return sorted(
        (
            events[at]["line"],
            f"E_POLICY_{code}",
            rule,
            tuple((events[i]["line"], r) for i, r in shown),
        )
        for rule, code, at, shown in violations(policy, events, hits)
    )


def violations(policy, events, find):
    """Each (rule, code, position, slice). `find` is `hits`, or a cache of its answers."""
    for rule in policy.get("rules", []):
        yield from ((rule["id"], *each) for each in judge(rule, events, find))
    yield from contract(policy, events, find)


def views(trace):
    """Each event as a rule sees it: its line, its fields, and the position of its call."""
    first = trace[0]
    if (
        "name" in first
        and {"outcome", "side_effect"} & set(first)
        and not {"type", "seq"} & set(first)
    ):
        return [view for line, row in enumerate(trace, 1) for view in step_views(line, row)]
    events = []
    for line, event in enumerate(trace, 1):
        own = FIELDS.get(event.get("type")) or [name for names in FIELDS.values() for name in names]
        fields = {
            k: v for k, v in event.items() if k in ENVELOPE + own and (v is not None or k in NEEDED)
        }
        starts = [e for e in trace[:line] if e.get("type") == "run_start"]
        own_agent = "agent" in fields
        if starts and (agent := (starts[0].get("metadata") or {}).get("agent")) is not None:
            fields.setdefault("agent", agent)
        call = None
        if event.get("type") in ("tool_call", "tool_result"):
            fields |= doubted_call_fields(event)
        if event.get("type") == "tool_result":
            fields.setdefault("outcome", "failed" if event.get("is_error") is True else "succeeded")
            fields |= {"outcome": UNSURE} if doubts_outcome(event) else {}
            if (call := oldest_unanswered(events, event.get("call_id"))) is not None:
                carried = ("name", "arguments", *(() if own_agent else ("agent",)))
                fields = {k: v for k, v in fields.items() if k not in carried}
                fields |= {k: v for k, v in events[call]["fields"].items() if k in carried}
            elif fields["name"] is UNSURE:
                fields["arguments"] = UNSURE
        events.append({"line": line, "fields": fields, "call": call})
    return events


def doubted_call_fields(event):
    doubted = {} if isinstance(event.get("name"), str) and event["name"] else {"name": UNSURE}
    elsewhere = any(event.get(k) is not None for k in ("input", "args", "parameters", "params"))
    return doubted | ({"arguments": UNSURE} if elsewhere and event.get("arguments") is None else {})


def doubts_outcome(event):
    flag, outcome = event.get("is_error"), event.get("outcome")
    if flag is not None:
        return not isinstance(flag, bool) or (flag and outcome == "succeeded")
    return outcome is None and (
        event.get("isError") is True
        or bool(event.get("error"))
        or event.get("success") is False
        or event.get("status") in ("error", "failed")
    )


def oldest_unanswered(events, call_id):
    answered = [event["call"] for event in events]
    for position, event in enumerate(events):
        fields = event["fields"]
        if call_id and fields.get("type") == "tool_call" and fields.get("call_id") == call_id:  # noqa: SIM102
            if position not in answered:
                return position
    return None


def step_views(line, row):
    for kind, call in (("tool_call", None), ("tool_result", 2 * line - 2)):
        fields = {k: v for k, v in row.items() if k in [*FIELDS[kind], "agent"] and v is not None}
        yield {"line": line, "fields": fields | {"type": kind, "call_id": str(line)}, "call": call}


def same(a, b):
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    return isinstance(a, bool) == isinstance(b, bool) and (a == b or (a != a and b != b))


def look(fields, path):
    root, *keys = path.split(".")
    value = fields.get(root, ABSENT)
    if root == "arguments" and value is not ABSENT and not isinstance(value, dict):
        return UNSURE
    for key in keys:
        if value is UNSURE or (isinstance(value, str) and value.strip()[:1] == "{"):
            return UNSURE
        value = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def as_list(value):
    return value if isinstance(value, list) else [value]


def condition(text, fields):
    length, path, negated, word, literal = re.fullmatch(
        r"(len\()?([\w.]+)\)? (not )?(\S+) ?(.*)", text
    ).groups()
    value = look(fields, path)
    if value is UNSURE:
        return UNSURE
    if word in ("exists", "missing") or value is ABSENT:
        return (value is ABSENT) == (word == "missing")
    literal = json.loads(literal)
    if length:
        return (
            COMPARISONS[word](len(value), literal)
            if isinstance(value, (str, list, dict))
            else UNSURE
        )
    if word in ("==", "!="):
        return same(value, literal) == (word == "==")
    if word in COMPARISONS:
        kinds = (str,) if isinstance(literal, str) else (int, float)
        return (
            COMPARISONS[word](value, literal) if type(value) in kinds and value == value else UNSURE
        )
    if word == "in":
        return any(same(value, each) for each in literal) != bool(negated)
    if not isinstance(value, str):
        value = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    finds = {
        "contains": lambda needle: needle in value,
        "icontains": lambda needle: needle.casefold() in value.casefold(),
        "starts_with": value.startswith,
        "ends_with": value.endswith,
    }[word]
    return any(map(finds, as_list(literal))) != bool(negated)


def matches(selector, fields):
    selector, answers = dict(selector), []
    if {"output", "outcome", "side_effect"} & set(selector):
        selector.setdefault("type", "tool_result")
    elif {"name", "arguments"} & set(selector):
        selector.setdefault("type", "tool_call")
    for key, wanted in selector.items():
        if key == "where":
            answers += [condition(text, fields) for text in as_list(wanted)]
        elif key in ("arguments", "output"):
            answers += [
                condition(f"{key}.{p} == {json.dumps(v)}", fields) for p, v in wanted.items()
            ]
        elif (key == "side_effect" and not isinstance(fields.get(key), bool)) or (
            fields.get(key, UNSURE if key == "outcome" else None) is UNSURE
        ):
            answers.append(UNSURE)
        else:
            answers.append(any(same(fields.get(key, ABSENT), each) for each in as_list(wanted)))
    return False if False in answers else UNSURE if UNSURE in answers else True


def hits(selector, paths, events):
    """Position to key for the events that match, and the positions left undecided."""
    keys, unsure = {}, set()
    for position, event in enumerate(events):
        answer = matches(selector, event["fields"])
        key = [look(event["fields"], path) for path in paths]
        if answer is UNSURE or (answer and any(part is ABSENT or part is UNSURE for part in key)):
            unsure.add(position)
        elif answer:
            keys[position] = key
    return keys, unsure


def kind_of(rule):
    return next(kind for kind in ROLES if kind in rule)


def parts(rule):
    """Each role with its selector and the paths of its key."""
    kind, per = kind_of(rule), rule.get("per", [])
    for role in ROLES[kind] + ["reset"] * ("reset" in rule):
        paths = as_list(per.get(role, []) if isinstance(per, dict) else per)
        yield role, rule["reset"] if role == "reset" else rule[kind][role], paths


def judge(rule, events, find):
    kind, where, undecided = kind_of(rule), {"reset": {}}, set()
    for role, selector, paths in parts(rule):
        where[role], unsure = find(selector, paths, events)
        undecided |= unsure
    yield from (("UNDECIDED", at, [(at, "undecided")]) for at in undecided)
    keys = []
    for key in (key for role in ROLES[kind] for key in where[role].values()):
        keys += [] if any(same(key, seen) for seen in keys) else [key]
    for key in keys:
        own = [[at for at, k in where[role].items() if same(k, key)] for role in ROLES[kind]]
        resets = [at for at, k in where["reset"].items() if k == [] or same(k, key)]

        def survives(recorded, judged, resets=resets):
            """An event judges, then resets, then records: only resets in between count."""
            return recorded < judged and not any(recorded < at < judged for at in resets)

        if rule.get("causal"):
            yield from causal(*own, ancestors(events))
        elif kind == "max_count":
            yield from max_count(*own, resets, rule[kind]["max"])
        elif kind == "within_events":
            yield from within(*own, survives, rule[kind]["window"])
        else:
            yield from {"before": before, "after": after, "never_after": never_after}[kind](
                *own, survives
            )


def ancestors(events):
    """For each position, the set of its parents and of all their ancestors."""
    found = []
    for position, event in enumerate(events):
        named = [seq for seq in event["fields"].get("parents", []) if type(seq) is int]
        seqs = enumerate(earlier["fields"].get("seq") for earlier in events[:position])
        parents = {at for at, seq in seqs if seq in named and type(seq) is int}
        parents |= {event["call"]} - {None}
        found.append(parents.union(*(found[parent] for parent in parents)))
    return found


def causal(earlier, later, ancestry):
    return before(earlier, later, lambda e, at: e in ancestry[at])


def before(earlier, later, survives):
    return [
        ("BEFORE", at, [(at, "later")]) for at in later if not any(survives(e, at) for e in earlier)
    ]


def after(earlier, later, survives):
    return [
        ("AFTER", at, [(at, "earlier")])
        for at in earlier
        if not any(survives(at, e) for e in later)
    ]


def never_after(triggers, forbidden, survives):
    for at in forbidden:
        if live := [trigger for trigger in triggers if survives(trigger, at)]:
            yield "NEVER_AFTER", at, [(live[0], "trigger"), (at, "forbidden")]


def max_count(found, resets, most):
    for at in found:
        run = [m for m in found if m <= at and not any(m < reset <= at for reset in resets)]
        if len(run) == most + 1:
            yield "MAX_COUNT", at, [(m, "match") for m in run]


def within(starts, ends, survives, window):
    settled = []
    for end in ends:
        settled += [
            s for s in starts if s not in settled and survives(s, end) and end - s <= window
        ][:1]
    for start in (start for start in starts if start not in settled):
        late = [(end, "end") for end in ends if survives(start, end)][:1]
        yield "WITHIN", start, [(start, "start"), *late]


def contract(policy, events, find):
    def calls(name):
        return list(find({"name": name}, [], events)[0])

    ids = [
        f"{key}:{n}" for key in ("required", "forbidden", "max_calls") for n in policy.get(key, [])
    ]
    ids += [f"before:{a}:{b}" for a, b in policy.get("before", [])]
    for at in find({"name": "any tool"}, [], events)[1] if ids else []:
        yield from ((rule, "UNDECIDED", at, [(at, "undecided")]) for rule in ids)
    for name in policy.get("required", []):
        if not calls(name):
            yield f"required:{name}", "REQUIRED", len(events) - 1, []
    for name in policy.get("forbidden", []):
        yield from (
            (f"forbidden:{name}", "FORBIDDEN", at, [(at, "forbidden")]) for at in calls(name)
        )
    for at in find({"type": "tool_call"}, [], events)[0] if "allowed" in policy else []:
        name = events[at]["fields"].get("name", ABSENT)
        if name is UNSURE and policy["allowed"]:
            yield "allowed", "UNDECIDED", at, [(at, "undecided")]
        elif name not in policy["allowed"]:
            yield "allowed", "FORBIDDEN", at, [(at, "forbidden")]
    for name, most in policy.get("max_calls", {}).items():
        yield from ((f"max_calls:{name}", *each) for each in max_count(calls(name), [], most))
    for a, b in policy.get("before", []):
        if calls(a) and calls(b) and (at := calls(b)[0]) < calls(a)[0]:
            yield f"before:{a}:{b}", "ORDER", at, [(at, "later"), (calls(a)[0], "earlier")]
    if policy.get("allow_side_effects") is False:
        changed, unsure = find({"side_effect": True}, [], events)
        yield from (
            ("allow_side_effects", "SIDE_EFFECT", at, [(at, "side_effect")]) for at in changed
        )
        yield from (("allow_side_effects", "UNDECIDED", at, [(at, "undecided")]) for at in unsure)
