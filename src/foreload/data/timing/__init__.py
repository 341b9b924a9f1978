"""From the time columns of a table to UTC instants, a local clock and a step."""
