"""Many snapshots: windows, open findings, change and drift."""
