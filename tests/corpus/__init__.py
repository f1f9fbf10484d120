"""Replays a folder of Aevatar acceptance cases. See docs/internals/testing.md for the format."""
