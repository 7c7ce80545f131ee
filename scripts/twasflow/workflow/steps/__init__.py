"""The workflow's steps, each declared once. step.py says what follows from a declaration.

In the order of an analysis: genotypes, panels, windows, scores, analysis, results.
"""
