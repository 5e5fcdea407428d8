"""Run the node with `python -m`."""

from face_detection_situated.ros.nodes.face_follower.node import main

main()
