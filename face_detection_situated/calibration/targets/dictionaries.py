"""OpenCV's ArUco dictionaries, by name."""

from typing import Any

import cv2

from face_detection_situated.base.errors import InputError


def aruco() -> Any:
    """Return OpenCV's ArUco module, whose functions depend on its version."""
    if not hasattr(cv2, "aruco"):
        raise InputError("this OpenCV has no ArUco module; ChArUco needs its contrib build, or 4.7")
    return cv2.aruco


def dictionary_named(name: str, needed: int) -> Any:
    """Return a dictionary such as "4x4_250" that has at least `needed` markers."""
    names = sorted({key[5:].lower() for key in dir(aruco()) if key.startswith("DICT_")})
    if (name := name.lower().removeprefix("dict_")) not in names:
        raise InputError(f"dictionary must be one of {', '.join(names)}, not {name!r}")
    dictionary = aruco().getPredefinedDictionary(getattr(aruco(), f"DICT_{name.upper()}"))
    if needed > len(dictionary.bytesList):
        raise InputError(f"the board needs {needed} markers; the dictionary {name} has fewer")
    return dictionary
