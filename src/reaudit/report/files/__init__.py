"""The published files that are not pages."""
