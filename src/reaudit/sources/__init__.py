"""Freezes each period of a database or a bucket into a snapshot."""
