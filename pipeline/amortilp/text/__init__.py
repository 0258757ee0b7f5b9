"""Reads documents and turns them into parsed sentences."""
