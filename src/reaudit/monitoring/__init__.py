"""Findings under a policy, and change over months."""
