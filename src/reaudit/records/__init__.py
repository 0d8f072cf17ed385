"""What is published, remembered and verified."""
