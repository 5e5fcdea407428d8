<launch>
  <!-- For TIAGo's head. To let it capture, add an input to its twist_mux and give that as
       velocity_topic; /cmd_vel is navigation's input. Set hidden_sectors to the angles that its
       laser does not cover: see Safety in docs/guide/depth.md.
       Not tried on hardware. Every argument of robot.launch.xml passes through. -->
  <arg name="image" default="/head_front_camera/rgb/image_raw"/>
  <arg name="depth" default="/head_front_camera/depth_registered/image_raw"/>
  <arg name="odom" default="/mobile_base_controller/odom"/>
  <arg name="config" default="$(find-pkg-share face_detection_situated)/config/tiago.yaml"/>
  <include file="$(dirname)/robot.launch.xml"/>
</launch>
