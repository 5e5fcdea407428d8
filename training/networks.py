"""The three networks in PyTorch, their training loop, and their export."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from face_detection_situated.base.simd.floats import DARK_OFFSET
from face_detection_situated.detection.cascade.network import WEIGHTS

# Each layer is (size, stride, outputs, separable). A linear 1 x 1 head follows.
SHAPES = {
    "scanner": [
        (4, 4, 32, False),
        (3, 1, 32, True),
        (3, 1, 32, True),
        (3, 1, 32, False),
        (1, 1, 32, False),
    ],
    "sieve": [(4, 2, 32, False), (3, 2, 32, True), (3, 1, 64, True), (3, 1, 96, False)],
    "verifier": [
        (4, 2, 32, False),
        (3, 2, 64, True),
        (3, 1, 64, True),
        (3, 1, 96, True),
        (3, 1, 96, True),
        (3, 1, 128, False),
    ],
}
OUTPUTS = 32


class _Depthwise(nn.Conv2d):
    """Runs in float32 when strided, because its bfloat16 gradient is over ten times slower."""

    def forward(self, features: Tensor) -> Tensor:
        if self.stride == (1, 1):
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float())


class Net(nn.Module):
    """A stack of unpadded convolutions on the logarithms of byte pixels."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.blocks = nn.ModuleList()
        inputs = 3
        for size, stride, outputs, separable in SHAPES[name]:
            convolutions = (
                [
                    _Depthwise(inputs, inputs, size, stride, groups=inputs, bias=False),
                    nn.Conv2d(inputs, outputs, 1, bias=False),
                ]
                if separable
                else [nn.Conv2d(inputs, outputs, size, stride, bias=False)]
            )
            self.blocks.append(nn.Sequential(*convolutions, nn.BatchNorm2d(outputs), nn.ReLU(True)))
            inputs = outputs
        self.head = nn.Conv2d(inputs, OUTPUTS, 1)
        self.gate = nn.Conv2d(32, 1, 1) if name == "scanner" else None

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor | None]:
        """Map bytes (n, height, width, 3) to the head's outputs and the scanner's gate."""
        bits = pixels.float().add_(DARK_OFFSET).view(torch.int32).sub_(int(133.5 * 2**23))
        features = bits.float().mul_(2.0**-23).permute(0, 3, 1, 2)
        gate = None
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training):
            for index, block in enumerate(self.blocks):
                features = block(features)
                if index == 2 and self.gate is not None:
                    gate = self.gate(features)[:, 0, 1:-1, 1:-1].float()
        return self.head(features.float()), gate

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the weight file's arrays, with batch normalisation folded in."""
        arrays = {"strides": torch.tensor([layer[1] for layer in SHAPES[self.name]] + [1])}
        for index, block in enumerate(self.blocks):
            *depthwise, convolution, norm, _ = block
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            arrays[f"matrix{index}"] = convolution.weight.permute(2, 3, 1, 0) * gain
            arrays[f"bias{index}"] = norm.bias - norm.running_mean * gain
            if depthwise:
                arrays[f"depthwise{index}"] = depthwise[0].weight[:, 0].permute(1, 2, 0)
        arrays[f"matrix{len(self.blocks)}"] = self.head.weight.permute(2, 3, 1, 0)
        arrays[f"bias{len(self.blocks)}"] = self.head.bias
        if self.gate is not None:
            arrays["gate"], arrays["gate_bias"] = self.gate.weight.ravel(), self.gate.bias
        return {key: value.detach().numpy().astype(np.float16) for key, value in arrays.items()}


def _orthogonal(matrix: Tensor) -> Tensor:
    """Return about the nearest matrix with unit singular values (Newton-Schulz)."""
    wide = matrix.shape[0] <= matrix.shape[1]
    x = (matrix if wide else matrix.T) / (matrix.norm() + 1e-9)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x if wide else x.T


def train(
    net: Net, loss_of_batch: Callable[[], Tensor], steps: int, work: Path, rate: float = 1.0
) -> None:
    """Fit `net`, starting from its checkpoint in `work` if there is one, and ship its weights.

    Matrices take orthogonalised momentum steps (Muon), which small networks gain much from;
    everything else takes Adam's.
    """
    torch.set_num_threads(1)
    checkpoint = work / f"{net.name}.pt"
    if checkpoint.exists():
        net.load_state_dict(torch.load(checkpoint, weights_only=True))
    net.to(memory_format=torch.channels_last).train()
    matrices = [block[-3].weight for block in net.blocks]
    momenta = [torch.zeros_like(matrix) for matrix in matrices]
    others = [p for p in net.parameters() if all(p is not matrix for matrix in matrices)]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
    start, running = time.monotonic(), 0.0
    for step in range(1, steps + 1):
        pace = rate * min(step / 100, 1.0, (steps + 1 - step) / (0.8 * steps))
        adam.param_groups[0]["lr"] = 4e-3 * pace
        net.zero_grad()
        loss = loss_of_batch()
        loss.backward()
        adam.step()
        with torch.no_grad():
            for matrix, momentum in zip(matrices, momenta, strict=True):
                momentum.mul_(0.95).add_(matrix.grad)
                ahead = (matrix.grad + 0.95 * momentum).flatten(1)
                size = 0.015 * pace * math.sqrt(max(1.0, ahead.shape[0] / ahead.shape[1]))
                matrix.mul_(1 - 3e-4 * pace).sub_(_orthogonal(ahead).view(matrix.shape), alpha=size)
        running += loss.item()
        if step % 1000 == 0 or step == steps:
            print(f"{net.name} {step} loss {running / 1000:.4f} {time.monotonic() - start:.0f} s")
            running = 0.0
            torch.save(net.state_dict(), checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    np.savez_compressed(WEIGHTS / f"{net.name}.npz", **net.arrays())
