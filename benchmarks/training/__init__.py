"""Training on GEUVADIS, beside PLINK 2, susieR and FUSION."""
