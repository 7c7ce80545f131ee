"""QTL studies: every cis variant's test, or the donors' molecular traits."""
