import torch

from icer_core.equations.assignment import (
    as_members,
    fuse,
    fuse_evidence,
    largest_first,
    sharpen,
    soft_assign,
)

Q = torch.tensor([[[0.8, 0.2]] * 3, [[0.4, 0.6]] * 3])
PRESENT = torch.tensor([[True, True, False], [True, False, False]])


def test_soft_assignment_follows_students_t():
    q = soft_assign(torch.zeros(1, 1, 1), torch.tensor([[[0.0], [2.0]]]))
    torch.testing.assert_close(q[0, 0], torch.tensor([5 / 6, 1 / 6]))


def test_fusion_mixes_the_views_present_and_is_uniform_without_any():
    fused = fuse(Q, PRESENT, torch.full((2, 2), 0.5))
    torch.testing.assert_close(fused, torch.tensor([[0.6, 0.4], [0.8, 0.2], [0.5, 0.5]]))


def test_evidence_multiplies_and_falls_back_on_the_prior():
    fused = fuse_evidence(Q, PRESENT, torch.ones(2, 2), torch.tensor([1.0, 3.0]).log())
    expected = torch.tensor([[0.32, 0.36], [0.8, 0.6], [1, 3]])
    torch.testing.assert_close(fused, expected / expected.sum(dim=1, keepdim=True))


def test_only_the_printed_target_favours_the_large_cluster():
    q = torch.tensor([[0.9, 0.1]] * 8 + [[0.55, 0.45]])
    assert sharpen(q)[-1, 0] > 0.55
    assert sharpen(q, q.sum(dim=0))[-1, 0] < 0.55


def test_clusters_of_equal_size_are_ordered_by_their_samples_and_not_their_numbers():
    labels = torch.tensor([0, 1, 2, 2, 1, 0, 2])
    for numbers in torch.tensor([[0, 1, 2], [1, 0, 2], [3, 2, 0]]):
        ranks = largest_first(as_members(numbers[labels], 4)).argsort()
        assert ranks[numbers[labels]].tolist() == [1, 2, 0, 0, 2, 1, 0]
