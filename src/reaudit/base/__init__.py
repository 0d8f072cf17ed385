"""What every package shares: errors, the row schema, the published tables. Imports are light."""
