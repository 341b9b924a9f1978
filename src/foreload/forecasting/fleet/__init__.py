"""Many series together: the runner, sums and reconciliation."""
