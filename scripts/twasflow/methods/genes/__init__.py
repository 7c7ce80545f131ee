"""The gene step: which gene each signal acts through. docs/genes.md has the equations."""
