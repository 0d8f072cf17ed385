"""Decision rules, fair and unconstrained."""
