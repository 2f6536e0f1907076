"""The built-in models, one to a file, and the registry that adds users' own."""
