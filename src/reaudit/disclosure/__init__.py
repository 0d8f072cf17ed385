"""Disclosure control: no small group's amounts or scores may be published or be derivable."""
