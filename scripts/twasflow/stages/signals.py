"""The signals stage of a trait with a published table. Others get theirs from the joint model."""

from collections.abc import Sequence
from dataclasses import replace

from twasflow.data.gene_evidence import GeneEvidence, GeneInputs
from twasflow.data.signals import TraitSignals
from twasflow.errors import InputError
from twasflow.harmonise.gene_evidence import gene_evidence
from twasflow.harmonise.signal_builds import judge_build
from twasflow.io.gene_scores import read_gene_scores
from twasflow.io.signals import read_signals
from twasflow.methods.genes.loci import in_mhc
from twasflow.methods.genes.rivals import coding_probability
from twasflow.methods.genes.weights import shipped_weights
from twasflow.qc import QcRow, warning
from twasflow.settings import SignalTrait

Prepared = tuple[TraitSignals, GeneEvidence, list[QcRow]]


def read_published(
    trait: SignalTrait, inputs: GeneInputs, chromosomes: Sequence[str], fine_map_mhc: bool
) -> Prepared:
    signals, qc = read_signals(trait.signals, trait.name, chromosomes)
    signals, evidence, more = prepare_published(signals, trait, inputs, fine_map_mhc)
    return signals, evidence, qc + more


def prepare_published(
    signals: TraitSignals, trait: SignalTrait, inputs: GeneInputs, fine_map_mhc: bool
) -> Prepared:
    genes, leads, path = inputs.genes, signals.leads, trait.signals
    if genes is None or genes.empty:
        raise InputError(
            f"{inputs.genes_path}: it has no positions, which signals need. Give a GTF, or a table "
            "with chrom, start and stop."
        )
    genes = genes.assign(coding=coding_probability(genes, shipped_weights()))
    doubts = judge_build(path, leads, trait.build, genes, inputs.build)
    evidence, qc = gene_evidence(genes, inputs, read_gene_scores(trait.gene_scores))
    if missing := sorted(set(leads["chrom"]) - set(genes["chrom"])):
        raise InputError(
            f"{path} has signals on chromosome {missing[0]}, where `genes:` has no gene. Give a "
            "whole annotation, or list the `chromosomes` to analyse."
        )
    skipped = in_mhc(leads["chrom"], leads["pos"]) & (not fine_map_mhc)
    if skipped.any():
        text = (
            f"{skipped.sum():,} of its signals lie in the MHC, whose LD reaches over hundreds of "
            "genes. They are listed with no gene, unless `fine_map_mhc` is set."
        )
        qc.append(warning(path, text, int(skipped.sum()), "signals"))
    return replace(signals, leads=leads.assign(weighed=~skipped)), evidence, doubts + qc
