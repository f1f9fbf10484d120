"""A tool for each operation of each service. Run by the Python that has FastMCP."""

import json
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP

settings = json.loads(Path(sys.argv[1]).read_text())
server = FastMCP("Services")
for slug, service in settings["services"].items():
    for item in service["description"]["paths"].values():
        for method, operation in list(item.items()):
            if method != "parameters" and operation["operationId"] in settings["without"]:
                del item[method]
    client = httpx2.AsyncClient(
        base_url=service["url"], headers={"X-API-Key": settings["key"]}, trust_env=False
    )
    tools = FastMCP.from_openapi(service["description"], client=client, validate_output=False)
    server.mount(tools, namespace=slug)

server.run(
    "http",
    host="127.0.0.1",
    port=settings["port"],
    stateless_http=True,
    json_response=True,
    show_banner=False,
    log_level="critical",
)
