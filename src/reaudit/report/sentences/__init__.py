"""Every sentence about a result, as plain text."""
