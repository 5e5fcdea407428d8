# Parameters for robot.launch.xml, a section for each node. docs/reference/settings.md lists them all.
/**/face_detector:
  ros__parameters:
    max_range: 6.0
/**/depth_capture:
  ros__parameters:
    head_interface: none
    clearance: 0.4
/**/face_follower:
  ros__parameters:
    head_interface: none
