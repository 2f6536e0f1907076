"""From a task in seconds to trials in steps, and the random order of those trials."""
