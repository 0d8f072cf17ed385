"""A reproducible fairness audit for tabular decisions."""
