"""Encodings of the features that try to hide the protected attribute."""
