"""Limits on input, each far above real use. docs/loading.md states them."""

MEGABYTE = 2**20

MAX_COLUMNS = 1000
MAX_ROW_BYTES = MEGABYTE
MAX_CONTENT_BYTES = 100 * 1024 * MEGABYTE

# Logs shrink 10 to 60 times. Small files may shrink more, since they cost nothing to unpack.
MAX_EXPANSION = 500
FREE_EXPANSION_BYTES = 100 * MEGABYTE

# These formats cannot be streamed.
MAX_WORKBOOK_BYTES = 1024 * MEGABYTE
MAX_SHEET_CELLS = 30_000_000
MAX_JSON_ARRAY_BYTES = 64 * MEGABYTE
MAX_JSON_DOCUMENT_BYTES = 256 * MEGABYTE
