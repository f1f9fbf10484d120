"""Ranking catalog entries against a query. See docs/internals/search-ranking.md."""

from agent_tools.services.ranking.order import Services, rank

__all__ = ["Services", "rank"]
