<launch>
  <!-- For realsense2_camera, started with align_depth.enable:=true.
       Not tried on hardware. Every argument of robot.launch.xml passes through. -->
  <arg name="image" default="/camera/camera/color/image_raw"/>
  <arg name="depth" default="/camera/camera/aligned_depth_to_color/image_raw"/>
  <include file="$(dirname)/robot.launch.xml"/>
</launch>
