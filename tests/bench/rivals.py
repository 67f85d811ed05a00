"""One job for three checkers: each of ten tools needs an earlier call to the guard.

Each reads the same run in its own format, converted before the clock starts.
"""

import json

import yaml

from tests.bench.workloads import GUARD, TOOLS, write_trace


def _write_json(path, value):
    path.write_text(json.dumps(value), "utf-8")
    return path


def traceguard(folder, events):
    rules = [
        {"id": tool, "before": {"earlier": {"name": GUARD}, "later": {"name": tool}}}
        for tool in TOOLS
    ]
    policy = folder / "ten.yaml"
    policy.write_text(yaml.safe_dump({"rules": rules}), "utf-8")
    return ["traceguard", "policy", write_trace(folder / "same.jsonl", events), policy]


def _tracelint_step(event):
    match event:
        case {"type": "tool_call", "call_id": call_id, "name": name, "arguments": arguments}:
            return {"type": "tool_call", "call_id": call_id, "name": name, "args": arguments}
        case {"type": "tool_result", "call_id": call_id, "output": output}:
            return {"type": "tool_result", "call_id": call_id, "content": output, "status": "ok"}
    role = "user" if event["type"] == "user_message" else "assistant"
    return {"type": "message", "role": role, "content": event["content"]}


def tracelint(folder, events):
    """Its precondition rule alone (R9), which also wants the guard to have returned."""
    steps = [_tracelint_step(event) for event in events if event["type"] != "run_start"]
    trace = _write_json(folder / "tracelint.json", {"run_id": "run", "steps": steps})
    needs = {"metadata": {"requires": [{"tool": GUARD, "succeeded": False}]}}
    tools = _write_json(folder / "tools.json", {"tools": {GUARD: {}} | dict.fromkeys(TOOLS, needs)})
    return ["tracelint", "check", trace, "--tools", tools, "--rules", "R9", "--quiet"]


def _harness_steps(events):
    steps = []
    for event in events:
        step = {"step_id": str(event["seq"])}
        if event["type"] == "tool_call":
            call = {"tool_name": event["name"], "arguments": event["arguments"]}
            steps.append(step | {"type": "tool_call"} | call)
        elif event["type"] == "tool_result":
            steps[-1]["output"] = event["output"]
        elif "content" in event:
            steps.append(step | {"type": "model_response", "text": event["content"]})
    return steps


def harness(folder, events):
    """It has one chain of first calls, so it orders the guard before one tool, not ten."""
    names = {"trace_id": "run", "agent_name": "agent", "workflow": "bench"}
    trace = _write_json(folder / "harness.json", names | {"steps": _harness_steps(events)})
    sequence = {"required_tools": [GUARD], "call_order": [GUARD, TOOLS[0]]}
    rules = {"policy_id": "bench", "allow_unlisted_tools": True, "sequence": sequence}
    policy = _write_json(folder / "harness-policy.json", rules)
    return ["arh", "validate", "--policy", policy, trace, "--quiet"]


CHECKERS = {"traceguard": traceguard, "tracelint": tracelint, "agent-reliability-harness": harness}
