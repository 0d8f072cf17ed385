"""Reads a user's file into rows with the standard columns of `reaudit.base.rows`."""
