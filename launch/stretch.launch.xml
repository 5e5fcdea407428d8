<launch>
  <!-- For Stretch's head, with stretch_driver's broadcast_odom_tf:=True. To let it capture, also give
       the driver mode:=navigation, and this file velocity_topic:=/stretch/cmd_vel.
       Not tried on hardware. Every argument of robot.launch.xml passes through. -->
  <arg name="image" default="/camera/color/image_raw"/>
  <arg name="depth" default="/camera/aligned_depth_to_color/image_raw"/>
  <arg name="joint_states" default="/stretch/joint_states"/>
  <arg name="scan" default="/scan_filtered"/>
  <arg name="floor_frame" default="base_link"/>
  <arg name="config" default="$(find-pkg-share face_detection_situated)/config/stretch.yaml"/>
  <include file="$(dirname)/robot.launch.xml"/>
</launch>
