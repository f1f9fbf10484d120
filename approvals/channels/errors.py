class NotDelivered(Exception):
    """A channel's failure, in words that are safe to log."""
