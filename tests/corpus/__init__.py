"""Replays a folder of Aevatar acceptance cases. docs/workflow-api.md describes the folder."""
