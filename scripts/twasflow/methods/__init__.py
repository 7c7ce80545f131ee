"""Arrays to typed results. No files, no config, and nothing else of the package."""
