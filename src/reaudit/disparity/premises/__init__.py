"""Checks of the assumptions behind a pass. Each takes one comparison, and yields its failures."""
