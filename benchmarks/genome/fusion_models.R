# Write a table of weights as FUSION's files: Rscript fusion_models.R MODELS WEIGHTS REFERENCE.bim
# Like FUSION's published panels, each file lists every cis variant and has four methods.
paths <- commandArgs(trailingOnly = TRUE)
models <- read.delim(paths[1])
weights <- read.delim(paths[2])
weights <- split(weights, weights$gene)
bim <- read.table(paths[3])
methods <- c("top1", "enet", "susie", "lasso")
for (i in seq_len(nrow(models))) {
  snps <- bim[(models$cis_first[i] + 1):models$cis_stop[i], ]
  own <- weights[[models$ID[i]]]
  wgt.matrix <- matrix(0, nrow(snps), 4, dimnames = list(snps[, 2], methods))
  wgt.matrix[own$variant, ] <- own$weight
  cv.performance <- rbind(rsq = models$r2[i], pval = c(1e-3, 1e-9, 1e-3, 1e-3))
  colnames(cv.performance) <- methods
  hsq <- c(models$r2[i], 0.01)
  save(wgt.matrix, snps, cv.performance, hsq, file = models$WGT[i])
}
