"""Logs, traces and metrics of requests and tasks, and how they leave the process."""
