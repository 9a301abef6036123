"""The books' algorithms and bit operators."""
