/**/depth_capture:
  ros__parameters:
    head_interface: trajectory
    head_topic: /simulation/head/joint_trajectory
    head_joints: pan, tilt
    input_timeout: 3.0  # software rendering is slow
/**/camera_calibration:
  ros__parameters:
    size: 9x6
    square: 0.1
