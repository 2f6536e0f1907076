"""The two version numbers."""

RELEASE = "0.2.0"

# Raised by any change that alters the bits of a result.
ENGINE_VERSION = 2
