"""Colours that readers with any colour vision tell apart: Okabe and Ito's, and ordered ramps."""

INK = "#1a1a1a"
MUTED = "#666666"
GREY = "#b0b0b0"
FAINT = "#e3e3e3"
BLUE = "#0072b2"
SKY = "#56b4e9"
CALLED = "#d55e00"
METHODS = {"joint": BLUE, "focus": "#e69f00", "mfabio": "#009e73"}
# From weak to strong LD; each is darker than the one before.
LD = ("#bcd9ea", "#7fb8d8", "#3f8fc0", "#35509e", "#2d0a55")
PIP = (
    "#ebf0f6", "#d5e4f2", "#c0d9ed", "#9ecae1", "#79b5d9",
    "#559fcd", "#3787c0", "#1f6eb3", "#0b559f", "#08306b",
)  # fmt: skip
CORRELATION = (
    "#542788", "#8073ac", "#b2abd2", "#d8daeb", "#f4f4f4",
    "#fee0b6", "#fdb863", "#e08214", "#b35806",
)  # fmt: skip
