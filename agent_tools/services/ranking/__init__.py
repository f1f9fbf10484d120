"""Ranking catalog entries against a query. docs/agents/search.md explains the method."""

from agent_tools.services.ranking.order import rank

__all__ = ["rank"]
