import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")


@pytest.mark.parametrize("shape", [(16, 72), (48, 9)])
def test_it_takes_the_steps_of_pytorchs_own(shape):
    from retivas.networks.muon import Muon

    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    optimisers = [
        Muon([ours]),
        torch.optim.Muon([theirs], weight_decay=0.03, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(5):
        ours.grad = theirs.grad = torch.randn(shape)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = 0.1
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()
