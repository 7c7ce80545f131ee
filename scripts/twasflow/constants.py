"""The hand-set numbers of TWAS and of what all methods share. run.json records them.

A method's own are its `constants`. Tolerances and limits on work, which change no model, stand
beside their code.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    # LD reaches past a block's border, so its window holds this much more on each side.
    margin_bases: int = 100_000
    # A neighbouring gene competes in a window if one of its models has this much weight there.
    least_neighbour_share: float = 0.01
    # The LD of a variant with fewer copies of its minor allele is mostly chance.
    least_minor_count: int = 5

    # Variants are thinned until a window's LD factor has no more entries than this.
    ld_entries: int = 4000**2
    # Whatever thinning chose, a trait keeps this many of its genome-wide significant variants.
    most_leads: int = 500

    # z-scores are checked and imputed in tiles: stretches of the genome, cut further where they
    # hold many variants. A tile's neighbours are the observed variants in a flank on each side.
    tile_bases: int = 250_000
    tile_variants: int = 256
    flank_bases: int = 250_000
    flank_variants: int = 128
    # Added to the neighbours' LD, as in ImpG and FUSION, against a reference's sampling error.
    ridge: float = 0.1
    # An outlier misses its prediction by this many standard deviations beyond any real effect.
    outlier_sigmas: float = 5.0
    # Variants that are twins in a reference still differ a little in a GWAS.
    residual_floor: float = 0.05
    # Two variants whose misfits differ by less than this share cannot be told apart.
    outlier_tie: float = 0.1

    # LD score regression takes out peaks of this many deviations, and the joint model finds
    # signals: at most this many in a window.
    peak_z: float = 4.0
    most_signals: int = 50
    # LD with a peak is averaged over this many neighbouring variants.
    ld_neighbours: int = 101
    # Before it is seen, r2 is expected to be this over the distance in bases, as in Sved's formula.
    ld_bases: int = 100
    # Confounding or a background counts only beyond this many standard errors. These allow for one
    # causal gene with several faint eQTLs, which adds this chi-square and is no background.
    clear_errors: float = 2.0
    one_gene_chi_square: float = 50
    # Between stretches that reach this far each way, the background differs by this share of it.
    background_bases: int = 1_000_000
    unevenness: float = 0.5
    # A peak this near to a window may cast a shadow in it. LD spans centromeres and inversions.
    shadow_bases: int = 10_000_000
    # The LD with it is from at most this many people, as `LdSource.nearby` gives it.
    nearby_people: int = 2000
    # Variants with this r2 stand for each other.
    proxy_r2: float = 0.8

    # Fits that improve one effect at a time stop after this many rounds.
    most_sweeps: int = 30

    # With less of its prediction's variance observed, a model's z-score is mostly another's.
    min_coverage: float = 0.5
    # An imputed variant with less variance than this says too little to stand as a candidate.
    least_imputed_variance: float = 0.1
    # Real effects hardly reach directions of the LD with less variance, so those measure noise.
    quiet_eigenvalue: float = 0.2


CONSTANTS = Constants()
