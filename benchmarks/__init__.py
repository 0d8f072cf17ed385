"""Measurements too long for the test suite. Each prints a Markdown table."""
