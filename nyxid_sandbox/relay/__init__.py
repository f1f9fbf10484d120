"""The Channel Bot Relay, and the chat platforms behind it."""
