"""The tool items of OpenAI's Responses API, which Codex and LangChain pass on too."""

from typing import NamedTuple

from traceguard.adapters.builder import Builder, Origin
from traceguard.adapters.payloads import member, objects
from traceguard.core.values import MISSING, Json

Item = dict[str, Json]


class Answer(NamedTuple):
    """A result that the caller records, since only it knows what the text says of the outcome."""

    call_id: Json
    output: Json
    outcome: str | None


class _Tool(NamedTuple):
    """A built-in tool. Its name is its item's type, less `_call`."""

    arguments: tuple[str, ...]
    """The key that holds them or, where that is no object, the keys that make them up."""
    is_hosted: bool = False
    """The provider ran it, so its item is call and result in one."""
    output: str | None = None


_BUILT_IN = {
    "web_search_call": _Tool(("action",), True, "results"),
    "file_search_call": _Tool(("queries",), True, "results"),
    "code_interpreter_call": _Tool(("code",), True, "outputs"),
    "image_generation_call": _Tool(("revised_prompt",), True, "result"),
    "computer_call": _Tool(("action", "actions")),
    "local_shell_call": _Tool(("action",)),
    "shell_call": _Tool(("action",)),
    "apply_patch_call": _Tool(("operation",)),
    "tool_search_call": _Tool(("arguments",)),
    "program": _Tool(("code",)),
}
_OUTPUT_KEYS = {"tool_search_output": "tools", "program_output": "result"}
_STATUSES = {"completed": "succeeded", "failed": "failed", "incomplete": "failed"}


def is_tool_item(item: Item) -> bool:
    kind = item.get("type")
    return isinstance(kind, str) and (
        kind.endswith(("_call", "_call_output"))
        or kind.startswith("mcp_approval_")
        or kind in (*_BUILT_IN, *_OUTPUT_KEYS)
    ) and kind != "tool_call"  # fmt: skip


def read_item(out: Builder, at: Origin, item: Item) -> Answer | None:
    """Records a call. Takes only what `is_tool_item` accepts."""
    kind, call_id = item["type"], item.get("call_id") or item.get("id")
    if kind.endswith("_output"):
        call_id = item.get("call_id") if kind == "tool_search_output" else call_id
        return Answer(call_id, item.get(_OUTPUT_KEYS.get(kind, "output"), MISSING), _outcome(item))
    if kind.startswith("mcp_"):
        return _mcp(out, at, item)
    if tool := _BUILT_IN.get(kind):
        call_id = item.get("call_id") if kind == "tool_search_call" else call_id
        out.call(at, call_id, kind.removesuffix("_call"), _built_in_arguments(item, tool))
        return _hosted_answer(call_id, item, tool.output) if tool.is_hosted else None
    is_custom = kind == "custom_tool_call"
    arguments = text_input(item.get("input")) if is_custom else item.get("arguments")
    namespace = item.get("namespace")
    is_mcp = isinstance(namespace, str) and namespace.startswith("mcp__")
    server = namespace.removeprefix("mcp__").removesuffix("__") if namespace and is_mcp else None
    out.call(at, call_id, item.get("name"), given_arguments(arguments), server)
    return None


def text_input(text: Json) -> Json:
    return None if text is None else {"input": text}


def given_arguments(arguments: Json) -> Json:
    """For a function without parameters, a model may send no text at all."""
    return {} if arguments == "" else arguments


def _built_in_arguments(item: Item, tool: _Tool) -> Json:
    first = item.get(tool.arguments[0])
    given = {key: item[key] for key in tool.arguments if item.get(key) is not None}
    return first if isinstance(first, dict) else given or None


def _mcp(out: Builder, at: Origin, item: Item) -> Answer | None:
    """A request for approval is the call; a refusal, or the `mcp_call` that follows, answers it."""
    call_id = item.get("approval_request_id") or item.get("id")
    if item["type"] == "mcp_approval_response":
        refused = item.get("approve") is False and out.open_name(call_id)
        return Answer(call_id, item.get("reason"), "denied") if refused else None
    if not (item.get("approval_request_id") and out.open_name(call_id)):
        arguments = given_arguments(item.get("arguments"))
        out.call(at, call_id, item.get("name"), arguments, item.get("server_label"))
    return _hosted_answer(call_id, item, "output") if item["type"] == "mcp_call" else None


def _hosted_answer(call_id: Json, item: Item, key: str | None) -> Answer | None:
    status, output = item.get("status"), item.get(key or "")
    if error := item.get("error"):
        return Answer(call_id, error, "failed")
    if status is None and output is None:
        return None
    if status is not None and status not in list(_STATUSES):  # it is still running
        return None
    return Answer(call_id, MISSING if output is None else output, _STATUSES.get(status or ""))


def _outcome(item: Item) -> str | None:
    """On most outputs, `completed` says only that the item is whole."""
    if item.get("status") == "failed":
        return "failed"
    if item["type"] in ("apply_patch_call_output", *_OUTPUT_KEYS):
        return _STATUSES.get(str(item.get("status")))
    ends = [entry.get("outcome") for entry in objects(item.get("output"))]
    if item["type"] != "shell_call_output" or not ends:
        return None
    if any(member(end, "type") == "timeout" for end in ends):
        return "timed_out"
    codes = [member(end, "exit_code") for end in ends]
    return "failed" if any(codes) else None if None in codes else "succeeded"
