"""What the rows and columns of a table stand for: times, meters, loads and drivers."""
