"""Decisions, replays, what-if cases and backtests, as jobs that leave a model as it is."""
