"""The job graph of a configuration: what is computed, under which name, and at what cost."""
