"""A naive evaluator, written from the manual's definitions. It shares no code with the package.

It takes a policy as the mapping that a user would write, and a list of event dicts. Each rule
is a direct, quadratic reading of its definition, with no index and no running state.
"""

import json
from dataclasses import replace
from functools import partial

from tests import reference_conditions as language
from tests.reference_conditions import ABSENT, MISSING, UNSURE, Scope, decoded, same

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
ROLES = {
    "before": ["earlier", "later"],
    "after": ["earlier", "later"],
    "never_after": ["trigger", "forbidden"],
    "max_count": ["match"],
    "within_events": ["start", "end"],
}


def evaluate(policy, trace):
    """Sorted (line, code, rule, slice), where a slice is a tuple of (line, role)."""
    events = with_facts(policy, views(trace))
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
        undecided = set(forgotten(rule, policy.get("facts", {}), events))
        for code, at, shown in judge(rule, events, find):
            if code == "UNDECIDED":
                undecided.add(at)
            else:
                yield rule["id"], code, at, shown
        yield from ((rule["id"], "UNDECIDED", at, [(at, "undecided")]) for at in undecided)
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
        events.append({"line": line, "fields": fields, "call": call, "cwd": cwd_of(event)})
    return events


def cwd_of(event):
    metadata = event.get("metadata")
    return metadata.get("cwd") if isinstance(metadata, dict) else None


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


def as_list(value):
    return value if isinstance(value, list) else [value]


def condition(text, fields):
    return holds(text, Scope(fields))


def holds(text, scope):
    return language.holds(language.read(text), scope)


def value_of(text, scope):
    return language.value_of(language.read(str(text)), scope)


def scope_of(event):
    return event.get("scope") or Scope(event["fields"])


def matches(selector, scope):
    selector, fields, answers = dict(selector), scope.fields, []
    if {"output", "outcome", "side_effect"} & set(selector):
        selector.setdefault("type", "tool_result")
    elif {"name", "arguments"} & set(selector):
        selector.setdefault("type", "tool_call")
    for key, wanted in selector.items():
        if key == "where":
            answers += [holds(text, scope) for text in as_list(wanted)]
        elif key in ("arguments", "output"):
            answers += [holds(f"{key}.{p} == {json.dumps(v)}", scope) for p, v in wanted.items()]
        elif (key == "side_effect" and not isinstance(fields.get(key), bool)) or (
            fields.get(key, UNSURE if key == "outcome" else None) is UNSURE
        ):
            answers.append(UNSURE)
        else:
            answers.append(holds(f"{key} in {json.dumps(as_list(wanted))}", scope))
    return False if False in answers else UNSURE if UNSURE in answers else True


def hits(selector, paths, events):
    """Position to key for the events that match, and the positions left undecided."""
    keys, unsure = {}, set()
    for position, event in enumerate(events):
        answer, key = keyed_match(selector, paths, scope_of(event))
        if answer is UNSURE:
            unsure.add(position)
        elif answer:
            keys[position] = key
    return keys, unsure


def keyed_match(selector, paths, scope):
    if (answer := matches(selector, scope)) is not True:
        return answer, None
    key = [value_of(path, scope) for path in paths]
    if language.gap(key, scope) or (scope.closely and None in key):
        return UNSURE, None
    return True, [*map(decoded, key)] if scope.closely else key


def with_facts(policy, events):
    """The events, each with the scope of its conditions and what each fact notes of it."""
    facts, closely, made = policy.get("facts", {}), policy.get("fail_closed", False), []
    for event in events:
        scope = Scope(event["fields"], closely, event.get("cwd"))
        notes = {name: noted(fact, replace(scope, closely=True)) for name, fact in facts.items()}
        readers = {name: partial(recall, name, fact, made[:]) for name, fact in facts.items()}
        made.append(event | {"scope": replace(scope, facts=readers), "notes": notes})
    return made


def fact_kind(fact):
    return next(kind for kind in ("last", "all", "sum") if kind in fact)


def noted(fact, scope):
    """The (key, value) that a fact remembers of an event: None for nothing, or UNSURE."""
    answer, key = keyed_match(fact["match"], as_list(fact.get("per", [])), scope)
    if answer is not True:
        return answer or None
    value = value_of(fact[fact_kind(fact)], scope)
    unfit = language.gap([value], scope) or ("sum" in fact and not language.is_finite(value))
    return UNSURE if unfit else (key, value)


def remembered(name, earlier, key):
    """Position to value, for the earlier events that the fact holds under this key."""
    notes = ((at, event["notes"][name]) for at, event in enumerate(earlier))
    key = [*map(decoded, key)]
    return {at: note[1] for at, note in notes if isinstance(note, tuple) and same(note[0], key)}


def recall(name, fact, earlier, key):
    values = list(remembered(name, earlier, key).values())
    if "last" in fact:
        return values[-1] if values else ABSENT
    if "sum" in fact:
        return language.added(values)
    return [element for value in values for element in as_list(value)]


def conditions_of(rule):
    if "every" in rule:
        selectors, must = [rule["every"]["match"]], as_list(rule["every"]["must"])
    else:
        selectors, must = [rule["never"]] if "never" in rule else [p[1] for p in parts(rule)], []
    return [text for each in selectors for text in as_list(each.get("where", []))] + must


def forgotten(rule, facts, events):
    """The positions of the events that a fact of this rule could not remember."""
    for name in facts:
        if any(name in language.names(language.read(text)) for text in conditions_of(rule)):
            yield from (at for at, event in enumerate(events) if event["notes"][name] is UNSURE)


def never(selector, events, find):
    found, unsure = find(selector, [], events)
    for at in found:
        _, sources = with_sources(partial(matches, selector), scope_of(events[at]))
        yield "FORBIDDEN", at, [*sources, (at, "forbidden")]
    yield from (("UNDECIDED", at, []) for at in unsure)


def every(body, events, find):
    found, unsure = find(body["match"], [], events)
    yield from (("UNDECIDED", at, []) for at in unsure)
    for at in found:
        scope = replace(scope_of(events[at]), closely=True)
        judged = [with_sources(partial(holds, text), scope) for text in as_list(body["must"])]
        if broken := [sources for answer, sources in judged if answer is False]:
            yield "MUST", at, [*broken[0], (at, "match")]
        elif any(answer is UNSURE for answer, _ in judged):
            yield "UNDECIDED", at, []


def with_sources(test, scope):
    """A test's answer, and the (position, fact) of the events behind the facts that it read."""
    sources = set()

    def watched(reader, key):
        name, fact, earlier = reader.args
        shown = {"last": 1, "sum": 10, "all": 0}[fact_kind(fact)]
        sources.update((source, name) for source in [*remembered(name, earlier, key)][::-1][:shown])
        return reader(key)

    facts = {name: partial(watched, reader) for name, reader in scope.facts.items()}
    return test(replace(scope, facts=facts)), sorted(sources)


def kind_of(rule):
    return next(kind for kind in ROLES if kind in rule)


def parts(rule):
    """Each role with its selector and the paths of its key."""
    kind, per = kind_of(rule), rule.get("per", [])
    for role in ROLES[kind] + ["reset"] * ("reset" in rule):
        paths = as_list(per.get(role, []) if isinstance(per, dict) else per)
        yield role, rule["reset"] if role == "reset" else rule[kind][role], paths


def judge(rule, events, find):
    if "never" in rule:
        return never(rule["never"], events, find)
    return every(rule["every"], events, find) if "every" in rule else ordered(rule, events, find)


def ordered(rule, events, find):
    kind, where, undecided = kind_of(rule), {"reset": {}}, set()
    for role, selector, paths in parts(rule):
        where[role], unsure = find(selector, paths, events)
        undecided |= unsure
    yield from (("UNDECIDED", at, []) for at in undecided)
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
        name = events[at]["fields"].get("name", MISSING)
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
