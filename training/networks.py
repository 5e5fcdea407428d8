"""The networks in PyTorch, their training loop, and their export."""

import argparse
import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from face_detection_situated.base.arrays import Floats
from face_detection_situated.base.simd.floats import DARK_OFFSET
from face_detection_situated.detection.cascade.network import WEIGHTS, read_weights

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
    "appearance": [
        (4, 2, 32, False),
        (3, 2, 64, True),
        (3, 1, 64, True),
        (3, 2, 96, True),
        (3, 1, 128, False),
    ],
}
SHAPES["head_pose"] = SHAPES["verifier"]
OUTPUTS = 32
# The length given to each output's weights when they are read back. Muon's steps have a fixed size,
# so it sets their pace. Training at the full rate leaves them about 1.5 long.
START_NORM = 2.5
# The kernels round features to a fixed step. The scanner's are small, so its file doubles them.
FEATURE_GAINS = {"scanner": 2}
MEASURED_BATCHES = 20  # for the statistics of batch normalisation


def _amplified(arrays: Mapping[str, np.ndarray], gain: float) -> dict[str, np.ndarray]:
    """Return a weight file's arrays with `gain` times the hidden features, and the same outputs."""
    head = len(arrays["strides"]) - 1
    gains = {f"bias{index}": gain for index in range(head)}
    gains |= {"matrix0": gain, f"matrix{head}": 1 / gain, "gate": 1 / gain}
    return {key: value * gains.get(key, 1) for key, value in arrays.items()}


def _as_trained(name: str) -> dict[str, np.ndarray]:
    arrays = read_weights(name)
    return _amplified(arrays, 1 / float(arrays.pop("feature_gain", 1)))


def ship(name: str, arrays: Mapping[str, np.ndarray]) -> None:
    """Write a network's arrays into the package."""
    gain = FEATURE_GAINS.get(name, 1)
    np.savez_compressed(WEIGHTS / f"{name}.npz", **_amplified(arrays, gain), feature_gain=gain)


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

    @classmethod
    def shipped(cls, name: str) -> "Net":
        """Return the network that computes what the package's weight file does."""
        return cls.from_arrays(name, _as_trained(name))

    @classmethod
    def from_arrays(cls, name: str, weights: Mapping[str, Floats]) -> "Net":
        """Return the network that computes what a weight file's arrays do."""
        net = cls(name).eval()
        arrays = {key: torch.from_numpy(value) for key, value in weights.items()}
        with torch.no_grad():
            for index, block in enumerate(net.blocks):
                *depthwise, convolution, norm, _ = block
                matrix = arrays[f"matrix{index}"].permute(3, 2, 0, 1)
                gain = matrix.flatten(1).norm(dim=1).clamp(min=1e-6) / START_NORM
                convolution.weight.copy_(matrix / gain[:, None, None, None])
                norm.weight.copy_(gain)
                norm.bias.copy_(arrays[f"bias{index}"])
                norm.running_var.fill_(1 - norm.eps)
                if depthwise:
                    depthwise[0].weight.copy_(arrays[f"depthwise{index}"].permute(2, 0, 1)[:, None])
            net.head.weight.copy_(arrays[f"matrix{len(net.blocks)}"].permute(3, 2, 0, 1))
            net.head.bias.copy_(arrays[f"bias{len(net.blocks)}"])
            if net.gate is not None:
                net.gate.weight.copy_(arrays["gate"].view_as(net.gate.weight))
                net.gate.bias.copy_(arrays["gate_bias"])
        return net

    @torch.no_grad()
    def unfold(self, run_batch: Callable[[], object]) -> None:
        """Give batch normalisation the statistics of real batches, and keep the same function.

        A weight file has lost them, and without them the first training step would undo it.
        """
        moments: dict[nn.Module, Tensor] = {block[-2]: torch.zeros(()) for block in self.blocks}

        def note(norm: nn.Module, inputs: tuple[Tensor]) -> None:
            powers = torch.stack([inputs[0], inputs[0] ** 2]).mean(dim=(1, 3, 4))
            moments[norm] = moments[norm] + powers / MEASURED_BATCHES

        self.eval()
        hooks = [norm.register_forward_pre_hook(note) for norm in moments]
        for _ in range(MEASURED_BATCHES):
            run_batch()
        for hook, (norm, (mean, square)) in zip(hooks, moments.items(), strict=True):
            hook.remove()
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            norm.bias += gain * (mean - norm.running_mean)
            norm.running_mean.copy_(mean)
            norm.running_var.copy_((square - mean**2).clamp(min=0))
            norm.weight.copy_(gain * (norm.running_var + norm.eps).sqrt())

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
    x = ((matrix if wide else matrix.T) / (matrix.norm() + 1e-9)).bfloat16()
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x if wide else x.T).float()


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that the training of every network takes."""
    parser.add_argument("--steps", type=int)
    parser.add_argument("--rate", type=float, default=1.0, help="Less for a later round.")
    parser.add_argument(
        "--fine-tune",
        action="store_true",
        help="Start from the package's weights, or midway between them and the checkpoint.",
    )


def train(
    net: Net,
    loss_of_batch: Callable[[], Tensor],
    steps: int,
    work: Path,
    rate: float = 1.0,
    *,
    fine_tune: bool = False,
) -> None:
    """Fit `net`, starting from its checkpoint in `work` if there is one, and ship its weights.

    `fine_tune` starts from the package's weights, or midway between them and the checkpoint, which
    brings back what a round at a high rate forgot.

    Matrices take orthogonalised momentum steps (Muon), which small networks gain much from;
    everything else takes Adam's.
    """
    torch.set_num_threads(1)
    checkpoint = work / f"{net.name}.pt"
    if checkpoint.exists():
        net.load_state_dict(torch.load(checkpoint, weights_only=True))
    if fine_tune:
        weights = _as_trained(net.name)
        if checkpoint.exists():
            weights = {key: (weights[key] + own) / 2 for key, own in net.arrays().items()}
        net.load_state_dict(Net.from_arrays(net.name, weights).state_dict())
        net.unfold(loss_of_batch)
    net.to(memory_format=torch.channels_last).train()
    matrices = [block[-3].weight for block in net.blocks]
    momenta = [torch.zeros_like(matrix) for matrix in matrices]
    others = [p for p in net.parameters() if all(p is not matrix for matrix in matrices)]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
    start, losses = time.monotonic(), []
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
        losses.append(loss.item())
        if step % 1000 == 0 or step == steps:
            print(f"{net.name} {step} loss {np.mean(losses):.4f} {time.monotonic() - start:.0f} s")
            losses.clear()
            torch.save(net.state_dict(), checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    ship(net.name, net.arrays())
