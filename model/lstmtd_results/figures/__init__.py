"""Drawing. Each function takes data and returns a matplotlib figure."""
