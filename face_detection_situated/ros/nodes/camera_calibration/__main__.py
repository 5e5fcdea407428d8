"""Run the node with `python -m`."""

from face_detection_situated.ros.nodes.camera_calibration.node import main

main()
