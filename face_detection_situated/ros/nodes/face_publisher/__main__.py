"""Run the node with `python -m`."""

from face_detection_situated.ros.nodes.face_publisher.node import main

main()
