"""Fine-mapping of one molecular trait's eQTLs, on arrays."""
