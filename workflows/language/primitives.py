"""The names of step types and tools, including those that parse but do not run here."""

NYXID_PROXY = "nyxid_proxy"
CODE_EXECUTE = "code_execute"
DOCUMENT_EXTRACT = "document_extract"
TOOLS = (NYXID_PROXY, CODE_EXECUTE, DOCUMENT_EXTRACT)

ALIASES_OF_TYPE = {
    "assign": (),
    "cache": (),
    "checkpoint": (),
    "conditional": (),
    "connector_call": (
        "bridge_call",
        "cli_call",
        "mcp_call",
        "http_get",
        "http_post",
        "http_put",
        "http_delete",
    ),
    "delay": ("sleep",),
    "dynamic_workflow": (),
    "emit": ("publish",),
    "evaluate": ("judge",),
    "foreach": ("for_each", "foreach_llm"),
    "guard": ("assert",),
    "human_approval": (),
    "human_input": (),
    "lease": (),
    "llm_call": (),
    "map_reduce": ("mapreduce", "map_reduce_llm"),
    "notify": (),
    "parallel": ("parallel_fanout", "fan_out"),
    "race": ("select",),
    "reflect": (),
    "retrieve_facts": (),
    "secure_connector_call": ("secure_connector",),
    "secure_input": ("secret_input",),
    "switch": (),
    "tool_call": (),
    "transform": (),
    "vote": ("vote_consensus",),
    "wait_signal": ("wait",),
    "while": ("loop",),
    "workflow_call": ("sub_workflow",),
    "workflow_yaml_validate": (),
}
_TYPE_OF_ALIAS = {alias: name for name, aliases in ALIASES_OF_TYPE.items() for alias in aliases}

# For each type that runs a child step: the parameters that name the child's type, and the
# type when none does.
FAN_OUTS = {
    "foreach": (("sub_step_type", "step"), "parallel"),
    "while": (("step",), "llm_call"),
    "parallel": (("sub_step_type",), "llm_call"),
    "race": (("sub_step_type",), "llm_call"),
    "cache": (("child_step_type",), "llm_call"),
    "map_reduce": (("map_step_type", "map_type"), "llm_call"),
}
CHILD_PREFIX = "sub_param_"


def canonical(written: str) -> str:
    if not is_static(written):
        return written
    name = written.strip().lower()
    return _TYPE_OF_ALIAS.get(name, name)


def names_a_type(parameter: str) -> bool:
    return parameter in ("step", "map_type", "reduce_type") or parameter.endswith("_step_type")


def is_static(text: str) -> bool:
    return "${" not in text
