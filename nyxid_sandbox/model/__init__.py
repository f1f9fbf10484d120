"""The stand-in for a language model and its provider."""
