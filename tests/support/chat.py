"""A chat client, and lines for the sandbox's scripted model."""

import json

from tests.support.waiting import wait_until

MODEL = "gpt-sandbox"


def calls(*tool_calls, **line):
    """A line in which the model calls these tools."""
    return {"tool_calls": list(tool_calls), **line}


def says(text, **line):
    return {"answer": text, **line}


def tool(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def read(service, path="/issues", **arguments):
    return invoke(service, "GET", path, **arguments)


def write(service, title="Fix the build", path="/issues", **arguments):
    return invoke(service, "POST", path, body={"title": title}, **arguments)


def invoke(service, method, path, **arguments):
    target = {"user_service_id": service.id, "method": method, "relative_path": path}
    return tool("nyxid_invoke_operation", **target, **arguments)


def in_order(user, *lines):
    """Script the user's model: each line answers one request, and the last answers the rest."""
    user.script_model(*({"times": 1, **line} for line in lines[:-1]), lines[-1])


def asked(user):
    """The bodies of the requests that the user's model got."""
    return [request["body"] for request in user.model_requests()]


def shown_results(body):
    """The tool results in one request to the model."""
    return [json.loads(each["content"]) for each in body["messages"] if each["role"] == "tool"]


class Events:
    """An open stream. `seen` holds what has been read from it."""

    def __init__(self, response):
        assert response.status_code == 200, response.read()
        assert response.headers["content-type"] == "text/event-stream"
        self.response, self.seen, self.last_id = response, [], None
        self._events = self._read()

    def until(self, name):
        """The next event of this type, or the payload of the next custom one of this name."""
        for event in self._events:
            if event["type"] == name:
                return event
            if event.get("custom", {}).get("name") == name:
                return event["custom"]["payload"]
        raise AssertionError(f"The stream ended without {name}: {self.seen[-1:]}")

    def end(self):
        """Read to the end. Gives the turn's status, and its problem's code or else its output."""
        list(self._events)
        if error := self.seen[-1].get("runError"):
            return "failed", error["code"]
        finished = self.seen[-1]["runFinished"]
        problem = finished["problem"]
        return finished["turnStatus"], problem["code"] if problem else finished["result"]["output"]

    def close(self):
        self.response.close()

    @property
    def deltas(self):
        return [e["textMessageContent"]["delta"] for e in self.seen if "textMessageContent" in e]

    @property
    def results(self):
        return [event["toolCallEnd"]["result"] for event in self.seen if "toolCallEnd" in event]

    def _read(self):
        unfinished = b""
        for piece in self.response.iter_bytes():
            *lines, unfinished = (unfinished + piece).split(b"\n")
            for line in lines:
                if line.startswith(b"id: "):
                    self.last_id = line[4:].decode()
                elif line.startswith(b"data: "):
                    self.seen.append(json.loads(line[6:]))
                    yield self.seen[-1]


class Chat:
    """One conversation. `options` are sent with its first message."""

    def __init__(self, api, id=None, **options):
        self.api, self.id, self.turn_id, self._options = api, id, None, options

    def seen_by(self, api):
        other = Chat(api, self.id)
        other.turn_id = self.turn_id
        return other

    def say(self, prompt="Hello", **fields):
        return self.stream("text", prompt=prompt, **({} if self.id else self._options), **fields)

    def stream(self, type, headers=None, **fields):
        """Send a command and follow the turn, which has begun when this returns."""
        headers = {"Accept": "text/event-stream", **(headers or {})}
        request = self.api.build_request(
            "POST", "/api/chat", json=self._body(type, fields), headers=headers
        )
        events = Events(self.api.send(request, stream=True))
        if "Last-Event-ID" not in headers:
            started = events.until("RUN_STARTED")
            self.id, self.turn_id = started["conversationId"], started["turnId"]
        return events

    def send(self, type, **fields):
        return self.api.post("/api/chat", json=self._body(type, fields))

    def control(self, type, **fields):
        return self.send(type, **{"turnId": self.turn_id, **fields})

    def follow(self, headers=None, **params):
        url = f"{self.url}/events"
        request = self.api.build_request("GET", url, params=params, headers=headers)
        return Events(self.api.send(request, stream=True))

    @property
    def url(self):
        return f"/api/chat/conversations/{self.id}"

    def transcript(self, **params):
        return self.api.get(self.url, params=params).raise_for_status().json()

    def state(self):
        return self.api.get(f"{self.url}/state").raise_for_status().json()["snapshot"]

    def turn(self):
        return self.state()["latestTurn"]

    def until(self, **wanted):
        """Wait for the newest turn to have these values."""
        return wait_until(lambda: wanted.items() <= (turn := self.turn()).items() and turn)

    def _body(self, type, fields):
        return {"type": type, **({"conversationId": self.id} if self.id else {}), **fields}
