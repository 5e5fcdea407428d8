"""The window classifiers in PyTorch. A module's parameters are the arrays of its weight file."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from face_detection_situated.base.arrays import Floats
from face_detection_situated.detection.windows.architectures import GROUPS, MAPS
from face_detection_situated.detection.windows.views import FaceView

BATCH = 192  # faces, and as many others


class Trainable(nn.Module):
    """A classifier whose output, before its tanh, is above 0 for a face."""

    def add(self, name: str, *shape: int, deviation: float = 0.0) -> None:
        """Add a random parameter."""
        self.register_parameter(name, nn.Parameter(deviation * torch.randn(shape)))

    def arrays(self) -> dict[str, Floats]:
        """Return the weight file's contents."""
        return {name: value.detach().numpy().copy() for name, value in self.named_parameters()}

    def inputs(self, patterns: Floats) -> Floats:
        """Return what the trainable part sees of each pattern."""
        return patterns


class Network(Trainable):
    """The convolutional network, or its twin in which each unit has weights of its own."""

    def __init__(self, view: FaceView, *, shared: bool = True) -> None:
        super().__init__()
        self._size, places, sources, self._units, count = len(view.rows), [], [], [], 0
        for feature_map in MAPS:
            fields, name = feature_map.fields(view), feature_map.name
            units, pixels = fields.shape
            shape = GROUPS, 1 if shared else units, pixels
            self.add(f"{name}_kernels", *shape, deviation=pixels**-0.5)
            self.add(f"{name}_biases", GROUPS, units)
            self.add(f"{name}_weights", GROUPS, units, deviation=0.5 * units**-0.5)
            self.add(f"{name}_bias", GROUPS)
            rows = sum(self._units) + np.arange(GROUPS * units).reshape(GROUPS, units, 1)
            weights = count + np.arange(math.prod(shape)).reshape(shape)
            places.append((rows * self._size + fields)[:, fields >= 0].ravel())
            sources.append(
                np.broadcast_to(weights, (GROUPS, units, pixels))[:, fields >= 0].ravel()
            )
            self._units.append(GROUPS * units)
            count += weights.size
        self._places, self._sources = (torch.tensor(np.concatenate(x)) for x in (places, sources))
        self.add("output_weights", GROUPS * len(MAPS), deviation=0.5)
        self.add("output_bias", 1)

    def _joined(self, part: str) -> Tensor:
        return torch.cat([getattr(self, f"{m.name}_{part}").ravel() for m in MAPS])

    def forward(self, patterns: Tensor) -> Tensor:
        """Return the outputs. One dense product is faster here than three small convolutions."""
        weights = self._joined("kernels").index_select(0, self._sources)
        matrix = torch.zeros(sum(self._units) * self._size).scatter(0, self._places, weights)
        units = torch.addmm(self._joined("biases"), patterns, matrix.view(-1, self._size).T).tanh()
        maps = (units * self._joined("weights")).split(self._units, 1)
        sums = torch.cat([part.reshape(len(patterns), GROUPS, -1).sum(2) for part in maps], 1)
        return (sums + self._joined("bias")).tanh() @ self.output_weights + self.output_bias


class Perceptron(Trainable):
    """One hidden layer."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.add("hidden_weights", hidden, inputs, deviation=0.5 * inputs**-0.5)
        self.add("hidden_biases", hidden, deviation=0.3)
        self.add("output_weights", hidden, deviation=hidden**-0.5)
        self.add("output_bias", 1)

    def forward(self, values: Tensor) -> Tensor:
        """Return the outputs."""
        hidden = torch.addmm(self.hidden_biases, values, self.hidden_weights.T).tanh()
        return hidden @ self.output_weights + self.output_bias


class Mixture(Perceptron):
    """Two trained networks, and three hidden units that weigh their outputs."""

    def __init__(self, first: Network, second: Network) -> None:
        super().__init__(2, 3)
        self.first, self.second = first, second
        with torch.no_grad():  # start as an average, with the networks short of saturation
            self.hidden_weights.mul_(0.3).add_(0.8)
            self.output_weights.fill_(1.5)
            for network in (first, second):
                network.output_weights.mul_(0.3)
                network.output_bias.mul_(0.3)

    def forward(self, patterns: Tensor) -> Tensor:
        """Return the outputs."""
        return super().forward(torch.stack([self.first(patterns), self.second(patterns)], 1).tanh())


def fit(
    optimiser: torch.optim.Optimizer,
    model: Trainable,
    sets: tuple[Floats, Floats],
    rates: Floats,
    random: np.random.Generator,
) -> float:
    """Take a step at each rate on faces and non-faces, and return the late steps' mean loss."""
    signs, losses = torch.tensor([-2.0, 2.0]).repeat_interleave(BATCH), []
    for rate in rates.tolist():
        optimiser.param_groups[0]["lr"] = rate
        batch = np.concatenate([rows[random.integers(len(rows), size=BATCH)] for rows in sets])
        loss = softplus(signs * model(torch.from_numpy(batch))).mean()  # tanh's cross-entropy
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return float(np.mean(losses[-200:]))
