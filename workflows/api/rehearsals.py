"""Rehearsing has routes of its own, so that no misspelt field can turn it into a real run."""

from drf_spectacular.utils import extend_schema, extend_schema_view

from workflows.api.runs import InvokeView, StreamView
from workflows.models.runs import RunMode


@extend_schema_view(post=extend_schema(summary="Rehearse: make the reads, and show the writes"))
class RehearseView(InvokeView):
    mode = RunMode.REHEARSAL


@extend_schema_view(
    post=extend_schema(summary="Rehearse and follow it", operation_id="rehearse_and_stream")
)
class RehearseStreamView(StreamView):
    mode = RunMode.REHEARSAL
