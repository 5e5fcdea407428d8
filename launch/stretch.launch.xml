<launch>
  <!-- For Stretch's head, with stretch_driver's broadcast_odom_tf:=True. To let it capture, start the
       driver with mode:=navigation, run a twist_mux whose output reaches /stretch/cmd_vel, and give
       this file one of that mux's inputs as velocity_topic: see Safety in docs/guide/depth.md.
       The scan is the raw one, since /scan_filtered erases obstacles beside the base.
       Not tried on hardware. Every argument of robot.launch.xml passes through. -->
  <arg name="image" default="/camera/color/image_raw"/>
  <arg name="depth" default="/camera/aligned_depth_to_color/image_raw"/>
  <arg name="joint_states" default="/stretch/joint_states"/>
  <arg name="floor_frame" default="base_link"/>
  <arg name="config" default="$(find-pkg-share face_detection_situated)/config/stretch.yaml"/>
  <include file="$(dirname)/robot.launch.xml"/>
</launch>
