"""What features and representations give away, and whether dropping a column is enough."""
