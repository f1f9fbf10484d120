"""Keeps the world in the state folder, so that it outlives a restart."""
