"""LangGraph: an unapproved refund is stopped, and the model recovers. It runs offline.

python examples/live/langgraph_refund.py [NEW_TRACE.jsonl]
"""

import sys
from pathlib import Path

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from traceguard import compile_policy, guarded

POLICY = compile_policy(Path(__file__).with_name("policy.yaml"))
PROMPT = "Refund 40 on order A-1."
ORDER = {"order_id": "A-1", "amount": 40}


@guarded
def request_approval(order_id: str, amount: float) -> dict[str, bool]:
    """Ask a supervisor to approve a refund."""
    print(f"approved {amount:g} on {order_id}")
    return {"approved": True}


@guarded(side_effect=True, on_denied="return")
def refund(order_id: str, amount: float) -> str:
    """Pay money back to the customer."""
    print(f"refunded {amount:g} on {order_id}")
    return "refunded"


def reply(state: MessagesState) -> MessagesState:
    """Stands in for a model: it tries the refund, and then acts on what it last read."""
    read = state["messages"][-1].text
    print(f"model read: {read}")
    if read == "refunded":
        return {"messages": [AIMessage("Done.")]}
    name = "request_approval" if "Call request_approval" in read else "refund"
    call = {"id": f"call-{len(state['messages'])}", "name": name, "args": ORDER}
    return {"messages": [AIMessage("", tool_calls=[call])]}


def main(record: str | None = None) -> None:
    graph = StateGraph(MessagesState)
    graph.add_node("model", reply).add_node("tools", ToolNode([request_approval, refund]))
    graph.add_edge(START, "model").add_edge("tools", "model")
    agent = graph.add_conditional_edges("model", tools_condition).compile()
    with POLICY.guard(record=record) as guard:
        guard.feed({"type": "user_message", "content": PROMPT})
        answer = agent.invoke({"messages": [HumanMessage(PROMPT)]})["messages"][-1].text
        guard.feed({"type": "final_answer", "content": answer})
    print(answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
