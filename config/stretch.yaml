/**/depth_capture:
  ros__parameters:
    head_interface: action
    head_topic: /stretch_controller/follow_joint_trajectory
    head_joints: joint_head_pan, joint_head_tilt
    head_velocities: speed_limit
    hidden_sectors: -1.34 to -0.78  # the mast
/**/face_follower:
  ros__parameters:
    head_interface: action
    head_topic: /stretch_controller/follow_joint_trajectory
    head_joints: joint_head_pan, joint_head_tilt
    head_velocities: speed_limit
