"""The whole workflow, timed on a generated genome beside FUSION."""
