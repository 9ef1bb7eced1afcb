"""Networks apart from their runs: loading, applying and exporting them."""
