"""Ranking catalog entries against a query. docs/search.md explains the method."""

from connected_services.tools.ranking.order import rank

__all__ = ["rank"]
