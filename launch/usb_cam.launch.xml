<launch>
  <!-- For usb_cam_node_exe. Its frame_id must be an optical frame in TF.
       Not tried on hardware. Every argument of robot.launch.xml passes through. -->
  <arg name="image" default="/image_raw"/>
  <include file="$(dirname)/robot.launch.xml"/>
</launch>
