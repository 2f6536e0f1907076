"""What users write, as Pydantic classes. Nothing here imports NumPy."""
