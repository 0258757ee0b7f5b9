"""Structured learning, with the engine answering every inference call."""
