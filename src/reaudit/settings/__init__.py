"""The sections of params.yaml. Nothing here imports a numeric library."""
