"""Multi-group cTWAS on the calibration's simulations."""
