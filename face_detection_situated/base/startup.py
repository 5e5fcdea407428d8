"""Ctrl-C while a node starts.

Python imports the package, which takes seconds, before any of a node's own code runs. So the
package imports this module first, and it acts only if the program being started is a node.
"""

import os
import signal
import sys

NODES = (
    "camera_calibration",
    "depth_capture",
    "face_detector",
    "face_follower",
    "face_publisher",
    "faces",
    "faces_with_follower",
)


def exit_on_interrupt() -> None:
    """Make SIGINT end the process at once and quietly. A starting node has nothing to undo.

    A `KeyboardInterrupt` would not do: imports and the compiler's callbacks swallow or print it.
    """
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))


def _starting_a_node() -> bool:
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # Python is still looking for the module, which precedes its arguments
        module = sys.orig_argv[-len(sys.argv)].removeprefix("-m")
        return module.startswith(__name__.partition(".")[0]) and module.rpartition(".")[2] in NODES
    return program.rpartition(os.sep)[2] in NODES


if _starting_a_node():
    exit_on_interrupt()
