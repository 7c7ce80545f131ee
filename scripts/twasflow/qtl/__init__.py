"""Fine-mapping and training of molecular traits."""
