# Rscript susie.R TABLE COVARIATES VARIANCE PRESENCE EFFECTS FREEDOM: PIPs for the first column.
arguments <- commandArgs(trailingOnly = TRUE)
values <- as.matrix(read.table(arguments[1]))
values <- residuals(lm(values ~ as.matrix(read.table(arguments[2]))))
settings <- as.numeric(arguments[3:6])
# Unit variance on the residual degrees of freedom, so that susie's z-scores are the usual ones.
values <- sweep(values, 2, sqrt(colSums(values^2) / settings[4]), "/")
fit <- susieR::susie(
  values[, -1], values[, 1], L = settings[3], null_weight = 1 - settings[2],
  scaled_prior_variance = settings[1] / var(values[, 1]), estimate_prior_variance = FALSE,
  residual_variance = 1, estimate_residual_variance = FALSE,
  standardize = FALSE, intercept = FALSE, tol = 1e-6, max_iter = 500
)
cat(fit$pip, sep = "\n")
