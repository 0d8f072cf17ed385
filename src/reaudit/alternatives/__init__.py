"""Searches for a fairer model, estimates what it would cost in accuracy, and exports it."""
