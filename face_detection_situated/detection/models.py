"""The models that a `Detector` can use, by name."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import Options, option
from face_detection_situated.detection.candidates import Candidates, EvidenceWeights
from face_detection_situated.detection.cascade.cascade import Cascade, Stage
from face_detection_situated.detection.cascade.network import FITTED, WEIGHTS, read_weights
from face_detection_situated.detection.cascade.tile_networks import TileNetwork, YuNetTiles
from face_detection_situated.detection.face import SURE
from face_detection_situated.detection.schedule import ScanSchedule
from face_detection_situated.formats.model_files import YUNET_FILES
from face_detection_situated.search.ranking import Ranking
from face_detection_situated.search.space import SearchSpace
from face_detection_situated.search.subject import BoxFit

DEFAULT_MODEL = "builtin"
MODEL_HELP = (
    "builtin, yunet (after `fds models fetch`), the path of a YuNet file, or a window classifier: "
    "convolutional, unshared, mixture or distance. The first three take -side for profiles, or "
    "-all for both views."
)

_VIEWS = {"": ("front",), "-side": ("side",), "-all": ("front", "side")}
WINDOW_CLASSIFIERS = {
    "convolutional": "a network of 825 shared weights",
    "unshared": "the same network with 7,737 separate weights",
    "mixture": "two convolutional networks and a third that weighs them",
    "distance": "a perceptron on the distances to 12 clusters",
}
# Each window model's weight files, by view.
WINDOW_MODELS = {
    kind + suffix: {view: f"{kind}_{view}" for view in views}
    for kind in WINDOW_CLASSIFIERS
    for suffix, views in _VIEWS.items()
    if kind != "distance" or not suffix
}


@dataclass(frozen=True, kw_only=True)
class ModelChoice(Options):
    """The model, as a setting."""

    model: str = option(DEFAULT_MODEL, MODEL_HELP)


class Model(Protocol):
    """Something that finds faces inside a search space.

    Attributes:
        fit: How its box relates to the head.
        repeats: Whether a face may come again in a later batch.
        sure_score: From this a face needs no second sighting to be believed.
    """

    fit: BoxFit
    repeats: bool
    sure_score: float

    def find(
        self,
        image: Bytes,
        space: SearchSpace,
        schedule: ScanSchedule | None,
        threshold: float,
        ranking: Ranking | None = None,
    ) -> Iterator[Candidates]:
        """Yield batches of faces whose score reaches `threshold`. A batch may be empty."""


def _yunet_file(name: str) -> Path | None:
    if name == "builtin" or name in WINDOW_MODELS:
        return None
    path = YUNET_FILES.named(name)
    if not (path.suffix or path.exists()):
        raise InputError(f"there is no model {name!r}; use {MODEL_HELP}")
    return path


def load_model(name: str) -> Model:
    """Return the model with this name, or YuNet from this path."""
    if name in WINDOW_MODELS:
        # Imported here so that the other models start no slower.
        from face_detection_situated.detection.windows.model import WindowModel  # noqa: PLC0415

        return WindowModel({view: read_weights(file) for view, file in WINDOW_MODELS[name].items()})
    yunet = _yunet_file(name)

    def weights(stage: str) -> EvidenceWeights:
        return EvidenceWeights(*FITTED[f"{stage}_weights"].tolist())

    refinement, output = (
        Stage(TileNetwork(stage), weights(stage), float(FITTED[f"{stage}_threshold"]))
        for stage in ("sieve", "verifier")
    )
    if yunet is None:
        last = Stage(TileNetwork("verifier", mirrored=True), weights("mirrored"), early_accept=SURE)
    else:
        last = Stage(YuNetTiles(yunet), weights("yunet"))
    return Cascade([refinement, output, last])


def checksums(name: str) -> dict[str, str]:
    """Return the sha256 of each weight file that a model uses."""
    stems = WINDOW_MODELS.get(name, {}).values() or ("scanner", "sieve", "verifier", "thresholds")
    files = [WEIGHTS / f"{stem}.npz" for stem in (*stems, "head_pose", "head_turn", "appearance")]
    files += filter(None, [_yunet_file(name)])
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
