"""One module per file format. Its ``read`` gives tables, variables or parts."""
