"""The built-in findings, one to a file. Copy any of them to start your own."""
