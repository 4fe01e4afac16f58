"""The constants of the default. ``benchmarks.constants`` halves and doubles them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Samples and views
    landmarks: int = 5000  # the most random samples that the search and refining see
    rare_samples: int = 400  # the most that are added to them from rare clusters
    agreement_level: float = 0.01  # the chance that a view of noise passes for related

    # Learning
    learning_samples: int = 10_000  # the most samples with several views that it draws from
    learning_passes: int = 30  # over the samples, after which learning stops early
    fewest_learning_steps: int = 40
    contrast_temperature: float = 0.4
    reconstruction_weight: float = 0.1  # more would fill the embedding with each view's own style
    least_noise: float = 0.5  # on the inputs of a large set
    most_noise: float = 0.8  # on those of a small one, which the encoders would learn by heart
    provisional_clusters: int = 8  # for the shares, until the search has run

    # Proposals
    near_neighbours: int = 10
    far_neighbours: int = 100
    extra_budget: int = 4000  # n samples get this over n more candidates
    shrinkage: float = 0.2  # of the mixture's covariances toward a sphere
    em_steps: int = 7
    em_vote_weight: float = 8.0  # of the neighbours' vote, beside the mixture's densities
    relabelling_steps: int = 3
    relabelling_vote_weight: float = 2.0  # the same, beside the held-out predictions
    use_shares: bool = True  # off only in the ablation that holds the shares equal

    # The judge
    kernel_centres: int = 200
    kernel_width: float = 1.0  # in mean squared distances
    ridge: float = 4.0
    predictability_weight: float = 0.5
    agreement_weight: float = 1.1  # more would halve a class that holds most of the samples
    chance_agreement: float = 10.0  # times K over n: what a candidate can make of noise
    near_gap_weight: float = 1.0
    far_gap_weight: float = 1.7
    few_samples: int = 300  # with fewer the gaps count less, and with more the joint factors begin
    joint_at: int = 1200  # to have a part in the near gap, which is full at this many
    joint_part: float = 0.6
    tightness_weight: float = 4.5  # in the embedding, if the views share nothing but the clusters
    shared_beyond: float = 0.05  # the part of their dependence that clusters may then leave over
    vote_temperature: float = 0.04  # a candidate this far behind the leader has 1/e of its say
    alternative_margin: float = 1.0  # how far a runner-up may score below the answer
    own_view_margin: float = 2.0  # the same for a view's own clustering
    clear_cut: float = 0.1  # of its view's edges, under which that is listed whatever its score

    # Refining
    moving_epochs: int = 3  # in which the target follows the network
    tolerance: float = 0.01  # of a cluster's samples, which training may leave mislabelled

    # Known labels
    known_ridge: float = 0.3
    clustering_weight: float = 2.5  # these two stand until the known samples show otherwise
    learner_weight: float = 0.6


TUNING = Tuning()
