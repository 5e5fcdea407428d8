# The board, the method and the output are launch arguments. docs/guide/calibration.md lists everything.
/**/camera_calibration:
  ros__parameters:
    model: plumb_bob
    camera_name: camera
    max_blur: 2.5
    thickness: 0.0
    fixed_frame: odom
    floor_frame: base_footprint
