"""Ranking catalog entries against a query. See docs/internals/search-ranking.md."""

from agent_tools.services.ranking.order import rank

__all__ = ["rank"]
