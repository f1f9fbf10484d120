"""Conversations that come through NyxID's Channel Bot Relay. docs/channels.md describes them."""
