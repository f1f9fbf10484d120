"""The services behind the proxy."""
