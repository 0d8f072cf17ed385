"""Prefect: the audit flow and its scheduled deployment."""
