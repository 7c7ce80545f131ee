"""Which gene, in which tissue, causes a trait: TWAS and fine-mapping over LD blocks."""

__version__ = "0.2.0"

# Part of every cache path. Raise it when an intermediate file changes its layout or meaning.
CACHE_VERSION = 3
