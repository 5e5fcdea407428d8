<launch>
  <arg name="image" default="image" description="The camera's images, raw or compressed."/>
  <arg name="camera_info" default="camera_info" description="Their CameraInfo, if it is not beside the images."/>
  <arg name="depth" default="depth" description="Depth images, if there are any."/>
  <arg name="depth_info" default="depth/camera_info" description="The depth's CameraInfo, if it is not beside the depth."/>
  <arg name="namespace" default="" description="One for each camera."/>
  <arg name="detector_config" default="$(find-pkg-share face_detection_situated)/config/face_detector.yaml" description="face_detector's parameters."/>
  <arg name="publisher_config" default="$(find-pkg-share face_detection_situated)/config/face_publisher.yaml" description="face_publisher's parameters."/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock."/>
  <arg name="tf" default="/tf" description="The robot's TF, such as /robot1/tf."/>
  <arg name="tf_static" default="$(var tf)_static" description="Its static TF."/>

  <include file="$(dirname)/large_images.xml"/>

  <!-- This process holds face_detector and face_publisher. A name here would rename both. -->
  <node pkg="face_detection_situated" exec="faces" namespace="$(var namespace)" output="screen">
    <param from="$(var detector_config)"/>
    <param from="$(var publisher_config)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="image" to="$(var image)"/>
    <remap from="camera_info" to="$(var camera_info)"/>
    <remap from="depth" to="$(var depth)"/>
    <remap from="depth/camera_info" to="$(var depth_info)"/>
    <remap from="/tf" to="$(var tf)"/>
    <remap from="/tf_static" to="$(var tf_static)"/>
  </node>
</launch>
