"""Conversations that come through NyxID's Channel Bot Relay. See docs/operators/chat-bots.md."""
