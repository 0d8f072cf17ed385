"""The search for a fairer model, its price, and its hand-over."""
