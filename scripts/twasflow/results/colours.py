"""Each colour has one meaning, and readers with any colour vision tell them apart."""

INK = "#1a1a1a"
MUTED = "#666666"
GREY = "#b0b0b0"
FAINT = "#e3e3e3"
BLANK = "#f6f6f6"
# A called gene.
CALLED = "#c44e00"
# r², between variants or between predictions. Each is darker than the one before.
LD = ("#c6deed", "#7fb8d8", "#3f8fc0", "#35509e", "#2d0a55")
# Evidence for a gene and against it, from weak to strong.
FOR = ("#dcf2ef", "#aee0d9", "#74c7bc")
AGAINST = ("#f9e4ef", "#f0bfd9", "#e39ac1")
# The probability of being causal.
PIP = ("#eef6f0", "#c7e9c0", "#8fd08f", "#3fa35c", "#0b6b35")
