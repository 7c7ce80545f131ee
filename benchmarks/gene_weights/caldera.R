# Rscript caldera.R CHECKOUT FOLDER RESULT: each TRAIT.sets in FOLDER, with its TRAIT.preds.
arguments <- commandArgs(trailingOnly = TRUE)
source(file.path(arguments[1], "z_caldera.R"))
results <- lapply(Sys.glob(file.path(arguments[2], "*.sets")), function(sets) {
  caldera(pops_file = sub("sets$", "preds", sets), cs_file = sets, caldera_path = arguments[1])
})
write.table(do.call(rbind, results), arguments[3], sep = "\t", quote = FALSE, row.names = FALSE)
