# Software rendering is slow, so inputs are waited for longer.
/**/face_detector:
  ros__parameters:
    max_wait: 2.0
/**/face_publisher:
  ros__parameters:
    max_wait: 2.0
/**/depth_capture:
  ros__parameters:
    head_interface: trajectory
    head_topic: /simulation/head/joint_trajectory
    head_joints: pan, tilt
    input_timeout: 3.0
/**/face_follower:
  ros__parameters:
    head_interface: trajectory
    head_topic: /simulation/head/joint_trajectory
    head_joints: pan, tilt
    input_timeout: 3.0
/**/camera_calibration:
  ros__parameters:
    size: 9x6
    square: 0.1
