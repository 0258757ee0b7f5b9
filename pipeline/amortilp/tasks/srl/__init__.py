"""Semantic roles after Punyakanok, Roth and Yih (2008): one instance a verb."""
