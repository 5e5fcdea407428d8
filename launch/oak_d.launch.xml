<launch>
  <!-- For depthai_ros_driver's camera.launch.py.
       Not tried on hardware. Every argument of robot.launch.xml passes through. -->
  <arg name="image" default="/oak/rgb/image_raw"/>
  <arg name="depth" default="/oak/stereo/image_raw"/>
  <include file="$(dirname)/robot.launch.xml"/>
</launch>
