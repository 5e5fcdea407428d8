<launch>
  <arg name="image" default="image" description="The camera's images, raw or compressed."/>
  <arg name="camera_info" default="camera_info" description="Their CameraInfo, if it is not beside the images."/>
  <arg name="depth" default="depth" description="Depth images, if there are any."/>
  <arg name="depth_info" default="depth/camera_info" description="The depth's CameraInfo, if it is not beside the depth."/>
  <arg name="odom" default="/odom" description="The base's odometry."/>
  <arg name="joint_states" default="/joint_states" description="The head's joints."/>
  <arg name="scan" default="/scan" description="A LaserScan of the floor round the base."/>
  <arg name="robot_description" default="/robot_description" description="The latched URDF."/>
  <arg name="velocity_topic" default="" description="Where depth_capture's commands go. Without it nothing can move."/>
  <arg name="fixed_frame" default="odom" description="The frame of the faces and of the room map."/>
  <arg name="floor_frame" default="base_footprint" description="A frame whose plane z = 0 is the floor."/>
  <arg name="calibrate" default="false" description="Also start camera_calibration, which looks for a board in every image."/>
  <arg name="follow" default="false" description="Also start face_follower, which turns the head once it is asked to."/>
  <arg name="autostart" default="none" description="Ask it now: follow, search or survey. The head then moves as soon as the inputs are there."/>
  <arg name="namespace" default="" description="One for each camera."/>
  <arg name="config" default="$(find-pkg-share face_detection_situated)/config/robot.yaml" description="The nodes' other parameters."/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock."/>
  <arg name="tf" default="/tf" description="The robot's TF, such as /robot1/tf."/>
  <arg name="tf_static" default="$(var tf)_static" description="Its static TF."/>
  <arg name="set_camera_info" default="set_camera_info" description="The driver's service, if it is neither beside the images nor under the driver's name."/>

  <include file="$(dirname)/large_images.xml"/>

  <group>
    <push_ros_namespace namespace="$(var namespace)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
    <set_parameter name="fixed_frame" value="$(var fixed_frame)"/>
    <set_parameter name="floor_frame" value="$(var floor_frame)"/>
    <set_remap from="image" to="$(var image)"/>
    <set_remap from="camera_info" to="$(var camera_info)"/>
    <set_remap from="depth" to="$(var depth)"/>
    <set_remap from="depth/camera_info" to="$(var depth_info)"/>
    <set_remap from="/tf" to="$(var tf)"/>
    <set_remap from="/tf_static" to="$(var tf_static)"/>

    <!-- This process holds face_detector and face_publisher. A name here would rename both. -->
    <node pkg="face_detection_situated" exec="faces" output="screen" unless="$(var follow)">
      <param from="$(var config)"/>
    </node>
    <!-- And this one holds face_follower too. -->
    <node pkg="face_detection_situated" exec="faces_with_follower" output="screen" if="$(var follow)">
      <param from="$(var config)"/>
      <param name="autostart" value="$(var autostart)" type="str"/>
      <remap from="joint_states" to="$(var joint_states)"/>
      <remap from="robot_description" to="$(var robot_description)"/>
    </node>
    <node pkg="face_detection_situated" exec="depth_capture" name="depth_capture" output="screen">
      <param from="$(var config)"/>
      <param name="velocity_topic" value="$(var velocity_topic)" type="str"/>
      <remap from="odom" to="$(var odom)"/>
      <remap from="joint_states" to="$(var joint_states)"/>
      <remap from="scan" to="$(var scan)"/>
      <remap from="robot_description" to="$(var robot_description)"/>
    </node>
    <node pkg="face_detection_situated" exec="camera_calibration" name="camera_calibration" output="screen" if="$(var calibrate)">
      <param from="$(var config)"/>
      <remap from="set_camera_info" to="$(var set_camera_info)"/>
    </node>
  </group>
</launch>
