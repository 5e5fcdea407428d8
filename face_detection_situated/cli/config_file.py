"""`--config`: a flat file of settings, a ROS parameter file, or the record of an earlier run."""

import itertools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import parse_yaml, read_text

NODE, PARAMETERS = "face_detector", "ros__parameters"
MAX_NESTING = 8
MAX_SECTIONS = 1000


def _sections(tree: Mapping[Any, Any], name: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Yield each section of a ROS parameter file, with the full name of its nodes."""
    for key, value in tree.items():
        if key == PARAMETERS:
            yield name, value
        elif isinstance(value, Mapping) and value and depth < MAX_NESTING:
            yield from _sections(value, f"{name}/{str(key).strip('/')}", depth + 1)
        else:
            yield f"{name}/{str(key).strip('/')}", None


def _matches(pattern: str, node: str) -> bool:
    """Return whether a section's name covers a node: * is one namespace, and ** any number."""
    wildcards = {"*": "/[^/]+", "**": "(/[^/]+)*"}
    parts = (wildcards.get(part, re.escape(f"/{part}")) for part in pattern.split("/")[1:])
    return bool(re.fullmatch("".join(parts), node))


def _for_one_camera(document: Mapping[Any, Any], namespace: str | None) -> Mapping[Any, Any]:
    """Return the parameters of one `face_detector`; the document itself if it has no sections."""
    sections = [
        (name, values)
        for name, values in itertools.islice(_sections(document), MAX_SECTIONS)
        if name.rpartition("/")[2] in {NODE, "*", "**"}
    ]
    if not sections:
        return document
    spaces = {name.rpartition("/")[0] for name, _ in sections}
    cameras = sorted(space for space in spaces if "*" not in space)
    if "" in cameras and not any(name == f"/{NODE}" for name, _ in sections):
        cameras.remove("")  # it came from /**, which is for every camera
    choices = ", ".join(camera or "/" for camera in cameras)
    if namespace is None and len(cameras) > 1:
        raise InputError(f"it has sections for several cameras; choose a --namespace: {choices}")
    camera = next(iter(cameras), "/any") if namespace is None else f"/{namespace.strip('/')}"
    fitting = [each for each in sections if _matches(each[0], f"{camera.rstrip('/')}/{NODE}")]
    if not fitting or (cameras and camera.rstrip("/") not in cameras):
        raise InputError(f"it has no section for {camera}; the choices are: {choices or 'none'}")
    merged: dict[Any, Any] = {}
    for name, values in sorted(fitting, key=lambda each: ("*" not in each[0], len(each[0]))):
        if not isinstance(values, Mapping):
            raise InputError(f"{name} must hold `{PARAMETERS}`")
        merged |= values
    return merged


def is_run_record(document: Any) -> bool:
    """Return whether a parsed file is a `.run.json`."""
    return isinstance(document, Mapping) and "weights" in document and "settings" in document


def read_config(path: Path, namespace: str | None) -> dict[str, Any]:
    """Return the settings in a file. `namespace` chooses among several cameras."""
    document = parse_yaml(read_text(path), path) or {}
    if is_run_record(document) and isinstance(document["settings"], Mapping):
        document = {"model": document.get("model"), **document["settings"]}
    if not isinstance(document, Mapping):
        raise InputError(f"{path} must hold lines of `name: value`")
    try:
        values = _for_one_camera(document, namespace)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    settings = {"_".join(str(k).lower().replace("-", " ").split()): v for k, v in values.items()}
    settings.pop("use_sim_time", None)
    return settings
