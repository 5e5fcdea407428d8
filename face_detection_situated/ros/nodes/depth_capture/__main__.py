"""Run the node with `python -m`."""

from face_detection_situated.ros.nodes.depth_capture.node import main

main()
