"""What is measured, each with its uncertainty."""
