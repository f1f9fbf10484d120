"""Writes of every kind under random kills, judged by the services' own records."""
