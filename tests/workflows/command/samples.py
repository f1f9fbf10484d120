from pathlib import Path

NIGHTLY = """\
# Files one issue.
name: nightly
steps:
  - id: file  # the write
    type: tool_call
    capability:
      nyxid_operation:
        service: {slug}  # ours
        operation: 'create_issue'
    parameters:
      tool: nyxid_proxy
      arguments:
        body:
          title: Résumé of ${{input}}
"""


def put(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    return put(path, text.replace(old, new))
