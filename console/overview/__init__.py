"""Running totals of calls, kept off the request path, so that plotting them reads no call."""
