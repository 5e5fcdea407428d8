"""Where faces have appeared in one place, so that the search can look there first."""

import json
import math
import os
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from face_detection_situated.base.arrays import Doubles, Indices
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import locked, read_text, write_bytes
from face_detection_situated.geometry.poses import transform
from face_detection_situated.search.frame import Frame

FORMAT, VERSION = "face_detection_situated place prior", 1
VOXEL = 0.2  # metres; a change needs a new version
MAX_VOXELS = 200_000  # past this, the least visited are forgotten
SURE = 0.75  # a lower score may be a false alarm, which would be counted in every frame
MAX_FILE_BYTES = 16 << 20

_BITS = 21  # of each index in a key; places 400 km apart share one
_AROUND = np.array(list(product((-1, 0, 1), repeat=3)))
_SHARES = 0.5 ** np.abs(_AROUND).sum(axis=1)  # nobody comes back to exactly the same spot


def _keys(voxels: Indices) -> Indices:
    i, j, k = np.moveaxis(voxels & (1 << _BITS) - 1, -1, 0)
    return np.asarray(i << 2 * _BITS | j << _BITS | k)


def _indices(keys: Indices) -> Indices:
    half = 1 << _BITS - 1
    return np.asarray(((keys[:, None] >> (2 * _BITS, _BITS, 0)) + half & 2 * half - 1) - half)


def _voxels(points: Doubles) -> Indices:
    return np.asarray(np.floor(np.clip(points, -1e12, 1e12) / VOXEL), np.int64)


def _rows(points: ArrayLike) -> Doubles:
    rows = np.asarray(points, float)
    if rows.size and rows.shape[-1:] != (3,):
        raise InputError(f"places must be rows of x, y, z, not of shape {rows.shape}")
    return rows.reshape(-1, 3)


class Located(Protocol):
    """What the prior needs of a `Face`."""

    score: float
    position: Doubles | None


class PlacePrior:
    """Counts of faces in the voxels of a fixed frame. It holds no image, identity or time.

    It reorders a search and excludes nothing, so a stale prior costs only time.

    Args:
        frame: The fixed frame's name, if it has one. It is saved, for whoever loads the file.
    """

    def __init__(self, frame: str = "") -> None:
        self.frame = frame
        self._table = np.empty(0, np.int64), np.empty(0)  # sorted keys and their counts
        self._merged = self._table[0], np.empty(0)  # the same, as last read from a file

    @property
    def revision(self) -> tuple[int, int]:
        """Changes when a place is new, or the counts have grown by a tenth."""
        keys, counts = self._table
        return len(keys), int(math.log(1 + counts.sum(), 1.1))

    def learn(self, frame: Frame, faces: Iterable[Located]) -> None:
        """Count a frame's confident faces. One without a pose or a camera teaches nothing."""
        positions = [f.position for f in faces if f.position is not None and f.score >= SURE]
        if positions and frame.pose is not None:
            self.add(transform(frame.pose, positions))

    def add(self, points: ArrayLike) -> None:
        """Count a face at each row of x, y, z, in metres in the fixed frame."""
        rows = _rows(points)
        voxels = _voxels(rows[np.isfinite(rows).all(axis=1)])
        self._count(_keys(voxels[:, None] + _AROUND).ravel(), np.tile(_SHARES, len(voxels)))

    def _count(self, added: Indices, amounts: Doubles) -> None:
        keys, counts = self._table
        places = np.searchsorted(keys, added)
        if not len(keys) or (keys.take(places, mode="clip") != added).any():
            known = np.isin(added, keys[places[places < len(keys)]])
            new = np.unique(added[~known])
            gaps = np.searchsorted(keys, new)
            keys, counts = np.insert(keys, gaps, new), np.insert(counts, gaps, 0)
            places = np.searchsorted(keys, added)
        np.add.at(counts, places, amounts)
        if len(keys) > MAX_VOXELS:
            kept = np.sort(np.argsort(-counts, kind="stable")[: MAX_VOXELS * 9 // 10])
            keys, counts = keys[kept], counts[kept]
        self._table = keys, counts

    def familiarity(self, points: ArrayLike) -> Doubles:
        """Return, for each point, from 0 where no face has been to 1 where most have.

        The scale is logarithmic, so one person who sits still does not drown a doorway.
        """
        rows, (keys, counts) = _rows(points), self._table
        if not len(keys):
            return np.zeros(len(rows))
        wanted = _keys(_voxels(np.nan_to_num(rows)))
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        found = np.flatnonzero(keys[places] == wanted)
        found = found[np.isfinite(rows[found]).all(axis=1)]
        result = np.zeros(len(rows))
        result[found] = np.log1p(counts[places[found]]) / np.log1p(counts.max())
        return result

    def places(self) -> tuple[Doubles, Doubles]:
        """Return the middle of each voxel in or beside which a face has been, and its count."""
        keys, counts = self._table
        return (_indices(keys) + 0.5) * VOXEL, counts.copy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the prior as JSON, whole or not at all."""
        keys, counts = self._table
        voxels = _indices(keys)
        rows = [[*voxel, n] for voxel, n in zip(voxels.tolist(), counts.tolist(), strict=True)]
        document = {"format": FORMAT, "version": VERSION, "frame": self.frame, "voxels": rows}
        write_bytes(Path(path), json.dumps(document).encode() + b"\n")

    def merge_into(self, path: str | os.PathLike[str]) -> None:
        """Add what has been learnt since loading to a file, and take over what others have added.

        Several detectors can share one file in this way.
        """
        with locked(Path(path)):
            stored = self.load(path) if Path(path).exists() else None
            if stored is not None:
                if self.frame and stored.frame not in {"", self.frame}:
                    raise InputError(f"{path} is in {stored.frame!r}, not in {self.frame!r}")
                stored._count(*self._news())
                stored.frame = self.frame or stored.frame
            (stored or self).save(path)
        self._table = keys, counts = (stored or self)._table
        self._merged = keys, counts.copy()

    def _news(self) -> tuple[Indices, Doubles]:
        """Return the keys and the counts that no file has yet."""
        (keys, counts), (old_keys, old_counts) = self._table, self._merged
        _, new, old = np.intersect1d(keys, old_keys, assume_unique=True, return_indices=True)
        added = counts.copy()
        added[new] -= old_counts[old]
        return keys[added > 0], added[added > 0]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "PlacePrior":
        """Read a file that `save` wrote."""
        text = read_text(Path(path), MAX_FILE_BYTES)
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is damaged, or is not a place prior: {error}") from error
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError(f'{path} is not a place prior: its "format" must be "{FORMAT}"')
        if (version := document.get("version")) != VERSION:
            raise InputError(
                f"{path} is a place prior of version {version!r:.20}; this program reads {VERSION}"
            )
        try:
            rows = np.array(document["voxels"], float).reshape(len(document["voxels"]), 4)
            voxels, counts = rows[:, :3], rows[:, 3]
            if not ((np.abs(rows) < 1e15).all() and (counts > 0).all() and not (voxels % 1).any()):
                raise ValueError
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f'{path} is damaged: "voxels" must hold rows of three integers and a positive count'
            ) from error
        if not isinstance(frame := document.get("frame"), str):
            raise InputError(f'{path} is damaged: "frame" must be a name')
        prior = cls(frame)
        prior._count(_keys(voxels.astype(np.int64)), counts)
        prior._merged = prior._table[0], prior._table[1].copy()
        return prior
