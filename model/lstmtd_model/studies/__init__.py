"""From a spec to its conditions: one, a sweep's, or a capacity search's."""
