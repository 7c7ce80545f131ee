# Usage: run.R LIBRARY LD_FOLDER TRAIT_FOLDER MOST_CPU_SECONDS. All of cTWAS's settings are its defaults.
arguments <- commandArgs(trailingOnly = TRUE)
.libPaths(c(arguments[1], .libPaths()))
library(ctwas)
read <- function(folder, name) read.delim(file.path(folder, name))
write <- function(table, name) {
  data.table::fwrite(table, file.path(arguments[3], name), sep = "\t")
}
read_ld <- function(file) {
  values <- readBin(file, "double", file.size(file) / 8)
  matrix(values, sqrt(length(values)))
}

maps <- create_snp_LD_map(read(arguments[2], "regions.tsv"))
z_snp <- read(arguments[3], "z.tsv")
rows <- read(arguments[3], "weights.tsv")

# What preprocess_weights() returns. The alleles already agree, and it takes minutes a trait.
weights <- lapply(split(rows, paste0(rows$gene, "|", rows$tissue)), function(model) {
  list(
    chrom = model$chrom[1], p0 = min(model$pos), p1 = max(model$pos),
    wgt = matrix(model$weight, dimnames = list(model$variant, "weight")),
    molecular_id = model$gene[1], weight_name = model$tissue[1],
    type = "expression", context = model$tissue[1], n_wgt = nrow(model)
  )
})
weights <- compute_weight_LD_from_ref(
  weights, maps$region_info, maps$LD_map, maps$snp_map,
  LD_format = "custom", LD_loader_fun = read_ld
)

most <- as.numeric(arguments[4])
spent <- system.time({
  setTimeLimit(cpu = most, transient = TRUE)
  fit <- try(ctwas_sumstats(
    z_snp, weights, maps$region_info, maps$LD_map, maps$snp_map,
    LD_format = "custom", LD_loader_fun = read_ld
  ))
})
time <- data.frame(cpu_seconds = sum(spent[-3]))
if (inherits(fit, "try-error")) {
  stopifnot(grepl("time limit", fit))
  write(time, "time.tsv")
  quit()
}

pairs <- subset(fit$finemap_res, group != "SNP")
genes <- combine_gene_pips(fit$susie_alpha_res, include_cs_id = FALSE)
write(data.frame(gene = pairs$molecular_id, tissue = pairs$context, pip = pairs$susie_pip), "pairs.tsv")
write(data.frame(gene = genes$molecular_id, pip = genes$combined_pip), "genes.tsv")
write(time, "time.tsv")
