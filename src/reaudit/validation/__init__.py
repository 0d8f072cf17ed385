"""Checks on a snapshot, alone and against earlier months."""
