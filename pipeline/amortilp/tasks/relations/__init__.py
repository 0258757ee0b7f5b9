"""Entities and their relations after Roth and Yih (2007): one instance a sentence."""
