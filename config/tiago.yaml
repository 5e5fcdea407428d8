/**/depth_capture:
  ros__parameters:
    head_interface: trajectory
    head_topic: /head_controller/joint_trajectory
    head_joints: head_1_joint, head_2_joint
/**/face_follower:
  ros__parameters:
    head_interface: trajectory
    head_topic: /head_controller/joint_trajectory
    head_joints: head_1_joint, head_2_joint
