"""The files a new project starts with."""
