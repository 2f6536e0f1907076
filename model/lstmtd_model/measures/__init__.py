"""What trained networks do: on probe trials, and on a lab's own recordings."""
