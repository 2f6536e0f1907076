"""From a lab's own event table to predicted dopamine on its own clock."""
