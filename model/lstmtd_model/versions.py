"""The two version numbers."""

RELEASE = "0.1.0"

# Raised by any change that alters the bits of a result.
ENGINE_VERSION = 1
