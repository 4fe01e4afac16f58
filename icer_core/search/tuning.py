"""The constants of the default. ``benchmarks.constants`` halves and doubles them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Samples and views
    landmarks: int = 5000  # the most random samples that the search and the network see
    rare_samples: int = 400  # the most that are added to them from rare clusters
    agreement_level: float = 0.01  # the chance that a view of noise passes for related

    # Proposals
    near_neighbours: int = 10
    far_neighbours: int = 100
    extra_budget: int = 4000  # n samples get this over n more candidates
    shrinkage: float = 0.2  # of the mixture's covariances toward a sphere
    em_steps: int = 7
    em_vote_weight: float = 8.0  # of the neighbours' vote, beside the mixture's densities
    relabelling_steps: int = 3
    relabelling_vote_weight: float = 2.0  # the same, beside the held-out predictions
    least_weight: float = 0.1  # of a view that a proposal turns down

    # The judge
    kernel_centres: int = 200
    kernel_width: float = 1.0  # in mean squared distances
    ridge: float = 4.0
    agreement_weight: float = 0.4
    near_gap_weight: float = 0.25
    far_gap_weight: float = 0.8
    likelihood_weight: float = 0.02  # small, since real clusters are far from the mixture's shape
    finalists: int = 3  # the best candidates, which vote on the answer
    alternative_margin: float = 0.5  # how far an alternative may score below the answer
    use_shares: bool = True  # off only in the ablation that holds the shares equal

    # Batches
    group_counts: tuple[int, ...] = (3, 6, 12)  # by which batches are aligned, in turn
    group_size: int = 30  # the fewest samples in a group, on average
    batch_steps: int = 12
    batch_runs: int = 4
    missed_mix: float = 0.1  # the most of the widest axis that is a mix which the groups miss
    batch_level: float = 0.01  # the chance that batches with no effect change a fit

    # Known labels
    known_ridge: float = 0.3
    clustering_weight: float = 2.5  # these two stand until the known samples show otherwise
    learner_weight: float = 0.6

    # The network
    pretraining_passes: int = 30  # over the samples, after which pretraining stops early
    contrast_temperature: float = 0.4
    input_noise: float = 0.3
    tolerance: float = 0.01  # of a cluster's samples, which training may leave mislabelled


TUNING = Tuning()
