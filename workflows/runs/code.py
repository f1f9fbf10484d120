"""Builds the request of a `code_execute` step and reads its response. No code runs here."""

import base64
import re
from contextlib import suppress
from typing import Any

from connected_services.admission import bodies
from connected_services.admission.arguments import bad_argument
from connected_services.admission.builder import NO_LOOKUPS, build_request
from connected_services.limits import MESSAGE_CHARS
from connected_services.proto.contracts_pb2 import ProxyRequest
from foundation.text import compact_json, json_text, one_line, parse_json
from workflows import limits
from workflows.binding.code_service import CONTRACT
from workflows.language.actions import Done
from workflows.language.parameters import integer
from workflows.language.steps.tool_call import CODE_EXECUTE
from workflows.runs.results import Failure, tool_failure

LANGUAGES = ("python", "javascript", "typescript", "bash")
NOT_STARTED = "DEPENDENCY_INSTALL_FAILED"
_IN_JAVASCRIPT = (
    "const inputs = JSON.parse(new TextDecoder().decode("
    "Uint8Array.from(atob('{}'), (c) => c.charCodeAt(0))));"
)
_DECLARATIONS = {
    "python": "inputs = __import__('json').loads(__import__('base64').b64decode('{}'))",
    "javascript": _IN_JAVASCRIPT,
    "typescript": _IN_JAVASCRIPT,
}
_BASH_NAME = re.compile(r"\w+", re.ASCII)
_INVALID = "CODE_EXECUTION_REQUEST_INVALID"


def request_for(arguments: dict[str, Any]) -> ProxyRequest:
    for name in arguments.keys() - {"language", "code", "inputs", "timeout_secs"}:
        raise bad_argument(
            _INVALID, name, "is unknown; use language, code, inputs and timeout_secs"
        )
    language, script = str(arguments.get("language")).strip().lower(), arguments.get("code")
    seconds = integer(str(arguments.get("timeout_secs", limits.CODE_SECONDS)))
    if language not in LANGUAGES:
        raise bad_argument(_INVALID, "language", f"must be one of {', '.join(LANGUAGES)}")
    if not isinstance(script, str) or not script.strip():
        raise bad_argument(_INVALID, "code", "must be the program's text")
    if not 1 <= (seconds or 0) <= limits.CODE_SECONDS_MAX:
        raise bad_argument(_INVALID, "timeout_secs", f"must be 1 to {limits.CODE_SECONDS_MAX}")
    if "inputs" in arguments:
        script = _with_inputs(script, language, arguments["inputs"])
    body = {"language": language, "script": script, "timeout_secs": seconds}
    request = build_request(CONTRACT.method, CONTRACT.path, [], {})
    bodies.attach(request, body, NO_LOOKUPS)
    request.forwards_credential = True
    return request


def _with_inputs(script: str, language: str, inputs: Any) -> str:
    """Prepend the inputs to the program, in base64 so that no value can change its syntax."""
    if not isinstance(inputs, dict):
        raise bad_argument(_INVALID, "inputs", "must be an object")
    if language != "bash":
        return f"{_DECLARATIONS[language].format(_base64(json_text(inputs)))}\n{script}"
    lines = ["declare -A inputs"]
    for name, value in inputs.items():
        text = value if isinstance(value, str) else json_text(value)
        if not _BASH_NAME.fullmatch(name) or "\0" in text:
            problem = "must have a name of letters, digits and _, and no NUL character, for bash"
            raise bad_argument(_INVALID, f"inputs.{name}", problem)
        # Unlike $(...), this keeps a final newline.
        decoded = f"< <(printf %s '{_base64(text)}' | base64 -d)"
        lines.append(f"IFS= read -rd '' 'inputs[{name}]' {decoded} || true")
    return f"{'; '.join(lines)}\n{script}"


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def result_of(body: str) -> Done | Failure:
    answer: Any = None
    with suppress(ValueError):
        answer = parse_json(body.encode())
    match answer:
        case {"success": True, "output": {"exit_code": 0} as output} if "error" not in answer:
            return Done(_output(True, output))
        case {"success": bool(), "output": {"exit_code": int(status)} as output} if status:
            code = _code_of(answer.get("error"))
            # A traceback ends with its cause.
            stderr = one_line(str(output.get("stderr") or "")[-MESSAGE_CHARS:], MESSAGE_CHARS)
            message = f"The program exited with {status}. {stderr}".strip()
            return tool_failure(CODE_EXECUTE, code, message, _output(False, output))
    message = "The code may have run, but its result was lost or cannot be read."
    return tool_failure(CODE_EXECUTE, "CODE_EXECUTION_RESULT_INVALID", message, is_final=True)


def _code_of(error: Any) -> str:
    match error:
        case {"code": code} if code == NOT_STARTED:
            return NOT_STARTED
    return "EXECUTION_FAILED"


def _output(success: bool, output: dict[str, Any]) -> str:
    streams = {name: output.get(name) or "" for name in ("stdout", "stderr")}
    shown = {"success": success, "output": streams | {"exit_code": output["exit_code"]}}
    return compact_json(shown).decode()
