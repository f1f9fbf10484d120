"""Files as an agent gives them, and multipart bodies as a provider reads them."""

import base64
import io

from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.http.multipartparser import MultiPartParser

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"


def inline(text="Hello", name="notes.txt", media_type="text/plain"):
    return {"$file": {"name": name, "media_type": media_type, "text": text}}


def upload(client, content=b"Hello", name="notes.txt", media_type="text/plain"):
    return client.post("/api/files", files={"file": (name, content, media_type)})


def uploaded(client, *arguments):
    return {"$file": upload(client, *arguments).raise_for_status().json()["file_id"]}


def answer(content, content_type="application/pdf", **headers):
    """For a service's `fault(respond=…)`."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    encoded = base64.b64encode(content).decode()
    return {"base64": encoded, "headers": {"content-type": content_type, **headers}}


def send(agent, service, body, content_type=None, path="/things", **arguments):
    headers = {"Content-Type": content_type} if content_type else None
    return agent.write(service, path=path, body=body, headers=headers, **arguments)


def parts_of(request):
    """By Django's parser: each field's values, and each file's name, type and content."""
    body = request["body"].encode()
    meta = {"CONTENT_TYPE": request["headers"]["content-type"], "CONTENT_LENGTH": len(body)}
    parser = MultiPartParser(meta, io.BytesIO(body), [MemoryFileUploadHandler()], "utf-8")
    fields, files = parser.parse()
    return dict(fields.lists()) | {
        name: [(file.name, file.content_type, file.read()) for file in each]
        for name, each in files.lists()
    }
