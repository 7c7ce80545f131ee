"""False share, power and PIP calibration of the real workflow on simulated studies."""
