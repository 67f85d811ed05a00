import pytest

from traceguard import lint_policy

AMOUNT = {"type": "object", "properties": {"amount": {"type": "number"}}}


def codes(tools, name="refund", where="arguments.amount > 1"):
    match = {"type": "tool_result", "name": name, "where": where}
    rule = {"id": "r", "max_count": {"max": 0, "match": match}}
    return [finding.code for finding in lint_policy({"rules": [rule]}, tools=tools)]


def namespace(name, schema):
    tool = {"type": "function", "name": "refund", "parameters": schema}
    return {"type": "namespace", "name": name, "tools": [tool]}


def test_namespaces():
    tools = [namespace("shop", AMOUNT)]
    assert codes(tools) == codes(tools, "shop.refund") == []
    assert codes(tools, "shop") == ["W_UNKNOWN_TOOL"]
    assert codes(tools, where="arguments.amout > 1") == ["W_UNKNOWN_PATH"]
    tools.append(namespace("bank", {"properties": {}}))
    assert (codes(tools), codes(tools, "bank.refund")) == ([], ["W_UNKNOWN_PATH"])


@pytest.mark.parametrize("key", ["outputSchema", "output_schema"])
def test_output_schemas(key):
    assert codes([{"name": "refund", key: AMOUNT}], where="output.amout > 1") == ["W_UNKNOWN_PATH"]


@pytest.mark.parametrize("key", ["first", "again"])
def test_zods_optional_and_nullable(key):
    first = {"anyOf": [{"anyOf": [{"not": {}}, AMOUNT]}, {"type": "null"}]}
    again = {"$ref": "#/properties/first/anyOf/0/anyOf/1"}
    tools = [{"name": "refund", "inputSchema": {"properties": {"first": first, "again": again}}}]
    assert codes(tools, where=f"arguments.{key}.amount > 1") == []
    assert codes(tools, where=f"arguments.{key}.amout > 1") == ["W_UNKNOWN_PATH"]
    assert codes(tools, where=f'arguments.{key} == "x"') == ["W_TYPE_MISMATCH"]


@pytest.mark.parametrize(
    "tools",
    [
        [{"type": "mcp", "server_label": "shop"}],
        [{"type": "mcp_toolset", "mcp_server_name": "shop"}],
        {"tools": [{"name": "other"}], "mcp_servers": [{"name": "shop"}]},
    ],
)
def test_a_remote_server_may_have_any_tool(tools):
    assert codes(tools) == []
