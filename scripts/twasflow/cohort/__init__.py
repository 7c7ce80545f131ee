"""People, null models and scores."""
