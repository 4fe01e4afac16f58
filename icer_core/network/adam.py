"""Adam by way of torch's function, since its class takes seconds to import the compiler."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class Adam(nn.Module):
    """Its moments are buffers, so they are its state dict."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        super().__init__()
        self._trained, self.learning_rate = [*parameters], 0.0
        for i, parameter in enumerate(self._trained):
            self.register_buffer(f"mean{i}", torch.zeros_like(parameter))
            self.register_buffer(f"square{i}", torch.zeros_like(parameter))
            self.register_buffer(f"count{i}", parameter.new_zeros(()))

    @torch.no_grad()
    def step(self) -> None:
        """Use up the gradients. A parameter that has none stays as it is."""
        moved = {i: (p, p.grad) for i, p in enumerate(self._trained) if p.grad is not None}
        parameters, gradients = map(list, zip(*moved.values(), strict=True))
        means, squares, counts = (
            [getattr(self, f"{name}{i}") for i in moved] for name in ("mean", "square", "count")
        )
        adam(
            params=parameters,
            grads=gradients,
            exp_avgs=means,
            exp_avg_sqs=squares,
            max_exp_avg_sqs=[],
            state_steps=counts,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.learning_rate,
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )
        for parameter in parameters:
            parameter.grad = None
