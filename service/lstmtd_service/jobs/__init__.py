"""Training in the background: the coordinator and its workers."""
