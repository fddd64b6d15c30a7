"""The sizes past which a table is refused, and the size of a batch. Each fits 4 GB."""

MAX_COLUMNS = 16_384
MAX_ROW_CHARACTERS = 16_000_000
MAX_NESTING = 64
MAX_CLASSES = 10_000
MAX_TRAINED_CLASSES = 1_000  # The weights are n-grams × classes.
MAX_JSON_BYTES = 250_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_CELLS = 50_000_000  # In a table read whole, where rows can leave cells out.

XLSX_ROWS = 1_048_576
XLSX_CELL_CHARACTERS = 32_767

BATCH_ROWS = 100_000
BATCH_CHARACTERS = 16_000_000
BATCH_CELLS = 2_000_000
