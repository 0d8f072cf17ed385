"""Puts an audit into words, pages and files. `brief.py` decides what there is to say."""
