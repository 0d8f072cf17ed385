"""One period's counts, figures and findings."""
