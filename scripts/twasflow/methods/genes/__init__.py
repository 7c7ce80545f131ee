"""The gene step: which gene each signal acts through. docs/gene-model.md has the equations."""
