from yarl import URL

from nyxid_sandbox.messages import ProviderRequest, Reply
from nyxid_sandbox.providers.builtin import BuiltInProvider
from nyxid_sandbox.wire import new_id


class Echo(BuiltInProvider):
    """Answers any request with a description of it."""

    base_url = URL("https://echo.example.test")

    def answer(self, request: ProviderRequest) -> Reply:
        return Reply.of_json(request.describe() | {"id": new_id()})
