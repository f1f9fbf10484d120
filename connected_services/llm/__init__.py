"""A client for the OpenAI chat API, through NyxID's gateway or at AEVATAR_LLM_URL."""

from connected_services.llm.completion import Request, complete
from connected_services.llm.endpoint import GATEWAY, goes_through_nyxid

__all__ = ["GATEWAY", "Request", "complete", "goes_through_nyxid"]
