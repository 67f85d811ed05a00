"""Turns OpenTelemetry GenAI spans in OTLP JSON into a TraceGuard trace. Standard library only.

python otel_genai.py spans.json | traceguard policy - policy.yaml --strict

Only tool calls become events. A model span's "user" message may be another agent's prompt, and
must not count as a person's consent.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]
OPERATION, TOOL_NAME = "gen_ai.operation.name", "gen_ai.tool.name"
OPERATIONS = (
    *("execute_tool", "invoke_agent", "create_agent", "invoke_workflow", "retrieval"),
    *("chat", "generate_content", "text_completion", "embeddings"),
)
# The conventions' names, then those of Google's Agent Development Kit.
ARGUMENTS = ("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args")
RESULT = ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response")


def documents(text: str) -> Iterator[Any]:
    """One export, or one on each line as a collector's file exporter writes them."""
    at = 0
    while at < len(text):
        if text[at].isspace():
            at += 1
        else:
            document, at = json.JSONDecoder().raw_decode(text, at)
            yield document


def objects(holder: Any, *keys: str) -> list[Json]:
    """The list under the first of these keys. OTLP leaves an empty list out."""
    found: Any = next((holder[key] for key in keys if key in holder), [])
    if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
        raise ValueError(f"'{keys[0]}' must be a list of objects")
    return found


def plain(value: Json) -> Any:
    """An OTLP AnyValue as ordinary JSON."""
    match value:
        case {"stringValue": item} | {"boolValue": item} | {"bytesValue": item}:
            return item
        case {"intValue": item}:
            return int(item)
        case {"doubleValue": item}:
            return float(item)
        case {"arrayValue": array}:
            return list(map(plain, objects(array, "values")))
        case {"kvlistValue": members}:
            return attributes(members, "values")
    if value:
        raise ValueError("an attribute has an unknown kind of value")
    return None


def attributes(holder: Json, key: str) -> Json:
    return {pair["key"]: plain(pair.get("value", {})) for pair in objects(holder, key)}


def all_spans(text: str) -> Iterator[Json]:
    for export in documents(text):
        if not isinstance(export, dict) or export.keys().isdisjoint(("resourceSpans", "batches")):
            raise ValueError("expected an object with 'resourceSpans' or 'batches'")
        for resource in objects(export, "resourceSpans", "batches"):
            for scope in objects(resource, "scopeSpans", "instrumentationLibrarySpans"):
                for span in objects(scope, "spans"):
                    yield span | {"attributes": attributes(span, "attributes")}


def is_tool(span: Json) -> bool:
    stated = span["attributes"]
    if OPERATION in stated and stated[OPERATION] not in OPERATIONS:
        raise ValueError(f"unknown {OPERATION} {str(stated[OPERATION])[:40]!r}")
    if stated.get(OPERATION) == "execute_tool" or (OPERATION not in stated and TOOL_NAME in stated):
        return True
    kinds = (str(value).lower() for key, value in stated.items() if key.endswith(".span.kind"))
    if "tool" in kinds or str(span.get("name")).startswith("execute_tool"):
        raise ValueError(f"a tool's span has neither {OPERATION} nor {TOOL_NAME}")
    return False


def one_run(spans: list[Json], trace_id: str | None) -> dict[str, Json]:
    """Its spans by id, so that one exported twice counts once."""
    runs = {s["traceId"] for s in spans if is_tool(s) or OPERATION in s["attributes"]}
    chosen = runs if trace_id is None else runs & {trace_id}
    if not chosen:
        raise ValueError(f"no span of the run has {OPERATION}, so it may not be an agent's")
    if len(chosen) > 1:
        raise ValueError(f"choose one run with --trace-id: {', '.join(map(repr, sorted(chosen)))}")
    run: dict[str, Json] = {}
    for span in spans:
        if span["traceId"] in chosen and run.setdefault(span["spanId"], span) != span:
            raise ValueError("two different spans have one spanId")
    return run


def payload(span: Json, keys: tuple[str, ...]) -> Json | str | None:
    """An object, decoded if it lay in a string. Anything else is kept as text."""
    given = next((span["attributes"][key] for key in keys if key in span["attributes"]), None)
    try:
        value = json.loads(given) if isinstance(given, str) else given
    except ValueError:
        return str(given)
    if isinstance(value, dict) or given is None:
        return value
    return given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)


def agent_of(span: Json, run: dict[str, Json]) -> Any:
    for _ in run:  # bounded, in case the parents form a cycle
        if "gen_ai.agent.name" in span["attributes"] or span.get("parentSpanId") not in run:
            break
        span = run[span["parentSpanId"]]
    return span["attributes"].get("gen_ai.agent.name")


def tool_events(run: dict[str, Json], names_only: bool) -> Iterator[tuple[int, Json]]:
    """A call where its span starts, and a result where it ends, if it does."""
    used: set[str] = set()
    for span in sorted(filter(is_tool, run.values()), key=lambda s: int(s["startTimeUnixNano"])):
        stated, arguments = span["attributes"], payload(span, ARGUMENTS)
        if arguments is None and not names_only:
            raise ValueError(
                f"a tool's span has no {ARGUMENTS[0]}, so a rule on arguments could never fail;"
                " turn on content capture, or pass --names-only"
            )
        call_id = str(stated.get("gen_ai.tool.call.id") or span["spanId"])
        while call_id in used:
            call_id += f"#{len(used)}"
        used.add(call_id)
        shared = {"agent": agent_of(span, run), "call_id": call_id}
        start, end = int(span["startTimeUnixNano"]), int(span.get("endTimeUnixNano", 0))
        call = {"name": stated[TOOL_NAME], "arguments": arguments}
        yield start, {"type": "tool_call", **shared, **call}
        if end:
            code = (span.get("status") or {}).get("code")
            failed = code in (2, "STATUS_CODE_ERROR") or "error.type" in stated
            result = {"output": payload(span, RESULT), "is_error": failed}
            yield end, {"type": "tool_result", **shared, **result}


def asks_for_tools(span: Json) -> bool:
    return "tool" in str(span["attributes"].get("gen_ai.response.finish_reasons"))


def instant(nanoseconds: int) -> str:
    seconds, fraction = divmod(nanoseconds, 10**9)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.{fraction:09}Z"


def convert(text: str, metadata: Json, trace_id: str | None, names_only: bool) -> list[Json]:
    run = one_run(list(all_spans(text)), trace_id)
    # The sort is stable: in a tie, a call that started earlier ends before the next one starts.
    events = sorted(tool_events(run, names_only), key=lambda timed: timed[0])
    if not events and any(map(asks_for_tools, run.values())):
        raise ValueError("the model asked for a tool, but no span records a tool's execution")
    times = [
        int(s.get(f"{edge}TimeUnixNano", 0)) for s in run.values() for edge in ("start", "end")
    ]
    first = min(filter(None, times), default=0), {"type": "run_start", "metadata": metadata}
    run_id = next(iter(run.values()))["traceId"]
    return [
        {"seq": seq, "ts": instant(time), "run_id": run_id}
        | {key: value for key, value in event.items() if value is not None}
        for seq, (time, event) in enumerate([first, *events, (max(times), {"type": "run_end"})], 1)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", help="an OTLP JSON export, or - for standard input")
    parser.add_argument("--metadata", type=json.loads, default={}, help="JSON for run_start")
    parser.add_argument("--trace-id", help="the run to take, if the export holds several")
    parser.add_argument("--names-only", action="store_true", help="accept calls without arguments")
    options = parser.parse_args()
    try:
        with open(0 if options.log == "-" else options.log, encoding="utf-8-sig") as stream:
            events = convert(stream.read(), options.metadata, options.trace_id, options.names_only)
    except UnicodeDecodeError:
        problem = "the export is not UTF-8; save it as UTF-8 JSON"
    except json.JSONDecodeError as error:
        problem = f"the export is not JSON: {error}"
    except KeyError as error:
        problem = f"a span or an attribute lacks {error}"
    except (TypeError, AttributeError, OverflowError):
        problem = "a span has a field of a kind that OTLP JSON does not give it"
    except (OSError, ValueError, RecursionError) as error:
        problem = str(error)
    else:
        print("\n".join(map(json.dumps, events)))
        return 0
    print(f"{parser.prog}: {problem}", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
