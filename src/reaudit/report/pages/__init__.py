"""Whole HTML pages."""
