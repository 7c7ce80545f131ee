"""The records that everything shares."""
