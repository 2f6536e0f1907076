"""HTTP routes. They are thin: SQL is in `store`, and the science in `lstmtd_model`."""
