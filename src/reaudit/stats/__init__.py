"""Statistics on arrays. Nothing here reads a file, knows a param or composes a sentence."""
