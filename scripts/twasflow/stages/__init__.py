"""The analysis, in memory. Jobs and the Python interface only read, call these, and write.

| stage | from | gives |
|---|---|---|
| signals | a published table, or the joint model's fits | `TraitSignals` |
| expression | each window's TWAS and fine-mapping | tables, and from them `ExpressionEvidence` |
| genes | signals, and all that is known of genes | `GeneResults` |
"""
