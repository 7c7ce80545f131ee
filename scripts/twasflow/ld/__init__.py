"""LD, and where it comes from."""
