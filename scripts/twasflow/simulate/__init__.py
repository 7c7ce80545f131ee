"""The demo: a simulated study with a known truth."""
