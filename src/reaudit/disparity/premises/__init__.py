"""The tests of what a pass rests on. Each takes one comparison, and yields where it fails."""
