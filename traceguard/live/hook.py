"""What to record and to answer for each of a coding agent's hook events."""

from collections.abc import Callable

from traceguard.adapters.claude_code.records import persons_words
from traceguard.adapters.payloads import mcp_server, name_or_none, result_fields, usable_arguments
from traceguard.core.objects import NotRecordable
from traceguard.core.values import MISSING, Json
from traceguard.engine.index import Index
from traceguard.language.predicates.base import Phase
from traceguard.language.rules import Rule
from traceguard.live.judge import Fields, Judge, denial
from traceguard.live.recording import without_output
from traceguard.live.session import Session

PolicyLoader = Callable[[], Index]
BEFORE_A_CALL = "PreToolUse"


class BadInput(ValueError):
    """The agent sent something that the protocol does not describe."""


def text_in(given: Fields, key: str) -> str:
    if not (value := name_or_none(given.get(key))):
        raise BadInput(f"the hook's input has no '{key}'")
    return value


def place_of(given: Fields) -> Fields:
    return {"cwd": given["cwd"]} if name_or_none(given.get("cwd")) else {}


def _origin(given: Fields) -> Fields:
    server = mcp_server(given.get("tool_name"))
    metadata = place_of(given) | ({"server": server} if server else {})
    return {"agent": name_or_none(given.get("agent_type")) or "main", "metadata": metadata}


def _stated_id(given: Fields) -> str:
    return name_or_none(given.get("tool_use_id")) or "call"


def _call(given: Fields, session: Session) -> Fields:
    name, arguments = text_in(given, "tool_name"), usable_arguments(given.get("tool_input"))
    call_id = _stated_id(given)
    if any(event.data.get("call_id") == call_id for event in session.events):
        call_id += f"#{len(session.events) + 1}"
    known = {"unrecorded": ["arguments"]} if arguments is None else {"arguments": arguments}
    return {"type": "tool_call", **_origin(given), "call_id": call_id, "name": name, **known}


def _waiting_call(given: Fields, session: Session) -> Fields | None:
    """The first call that this result could answer. `_call` may have added '#N' to its id."""
    answered = {event.call.position for event in session.events if event.call}
    for event in session.events:
        is_waiting = event.type == "tool_call" and event.position not in answered
        if is_waiting and event.name == given.get("tool_name"):
            call_id = event.data["call_id"]
            if _stated_id(given) in (call_id, call_id.rpartition("#")[0]):
                return event.data
    return None


def _caught_up(index: Index, session: Session, matters: Callable[[Rule], bool]) -> Judge:
    judge = Judge(index)
    ignored = {number for number, rule in enumerate(index.program.rules) if not matters(rule)}
    with judge.evaluation.ignoring(ignored):
        for event in session.events:
            judge.take(event.line, event.data)
    return judge


def _remembers(rule: Rule) -> bool:
    return Phase.RECORD in rule.predicate.roles.values()


def _may_stop_a_call(rule: Rule) -> bool:
    """Whether earlier events can change what it says of a call."""
    return _remembers(rule) and (rule.reset is not None or not rule.predicate.is_obligation)


def _before_call(given: Fields, session: Session, policy: PolicyLoader) -> Json:
    judge, call = _caught_up(policy(), session, _may_stop_a_call), _call(given, session)
    blocking = [each for each in judge.check(session.enveloped(call)) if not each.advisory]
    session.append(denial(call, blocking) if blocking else call)
    if not blocking:
        return None  # "allow" would skip the user's own permission prompt
    decision = {"permissionDecision": "deny", "permissionDecisionReason": judge.reasons(blocking)}
    return {"hookSpecificOutput": {"hookEventName": BEFORE_A_CALL, **decision}}


def _after_call(given: Fields, session: Session, _: PolicyLoader) -> None:
    if given["hook_event_name"] == "PostToolUse":
        fields = result_fields(given.get("tool_response", MISSING), "succeeded")
    else:
        outcome = "cancelled" if given.get("is_interrupt") is True else "failed"
        fields = result_fields(given.get("error", MISSING), outcome)
    seen = _waiting_call(given, session)
    call = seen or _call(given, session)  # if its call was never seen, it still ran
    result = {"type": "tool_result", **_origin(given), "call_id": call["call_id"], **fields}
    unseen = [] if seen else [call]
    try:
        session.append(*unseen, result)
    except NotRecordable:  # later calls must still be judged in the light of it
        session.append(*unseen, without_output(result))


def _prompt(given: Fields, session: Session, _: PolicyLoader) -> None:
    if not isinstance(given.get("prompt"), str):
        raise BadInput("the hook's input has no 'prompt'")
    if words := persons_words({}, [given["prompt"]]):
        session.append({"type": "user_message", **_origin(given), "content": words})


def _stop(given: Fields, session: Session, policy: PolicyLoader) -> Json:
    if given.get("stop_hook_active"):
        return None
    judge = _caught_up(policy(), session, _remembers)
    blocking = [each for each in judge.pending() if not each.advisory]
    return {"decision": "block", "reason": judge.reasons(blocking)} if blocking else None


HANDLERS: dict[str, Callable[[Fields, Session, PolicyLoader], Json]] = {
    "UserPromptSubmit": _prompt,
    BEFORE_A_CALL: _before_call,
    "PostToolUse": _after_call,
    "PostToolUseFailure": _after_call,
    "Stop": _stop,
}
"""Each gives the answer to print, if there is one."""
