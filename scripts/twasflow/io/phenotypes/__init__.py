"""A cohort's traits and covariates."""
