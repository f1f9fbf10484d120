"""Replays a folder of Aevatar acceptance cases. docs/workflows/api.md describes the folder."""
