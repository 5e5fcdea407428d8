/**/depth_capture:
  ros__parameters:
    head_interface: action
    head_topic: /stretch_controller/follow_joint_trajectory
    head_joints: joint_head_pan, joint_head_tilt
