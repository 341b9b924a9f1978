"""Working through a large array a block of rows at a time."""

# Values in one block. More need more memory and miss the cache; fewer cost more calls.
BLOCK_VALUES = 500_000


def row_blocks(rows: int, values_per_row: int) -> list[slice]:
    size = max(1, BLOCK_VALUES // max(values_per_row, 1))
    return [slice(start, start + size) for start in range(0, rows, size)]
