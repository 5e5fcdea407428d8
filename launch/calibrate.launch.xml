<launch>
  <arg name="image" default="image" description="The camera's unrectified images, raw or compressed."/>
  <arg name="camera_info" default="camera_info" description="Their CameraInfo, if it is not beside the images."/>
  <arg name="set_camera_info" default="set_camera_info" description="The driver's service, if it is neither beside the images nor under the driver's name."/>
  <arg name="depth" default="depth" description="Depth images, for a mount with no board."/>
  <arg name="depth_info" default="depth/camera_info" description="The depth's CameraInfo, if it is not beside the depth."/>
  <arg name="method" default="lens" description="lens, or mount."/>
  <arg name="pattern" default="chessboard" description="chessboard, charuco, circles or acircles."/>
  <arg name="size" default="9x6" description="A chessboard's inner corners, ChArUco's squares, or circles."/>
  <arg name="square" default="0.025" description="Metres along a square's side."/>
  <arg name="output" default="camera.yaml" description="The file to write."/>
  <arg name="namespace" default="" description="One for each camera."/>
  <arg name="config" default="$(find-pkg-share face_detection_situated)/config/camera_calibration.yaml" description="The other parameters."/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock."/>
  <arg name="tf" default="/tf" description="The robot's TF, such as /robot1/tf."/>
  <arg name="tf_static" default="$(var tf)_static" description="Its static TF."/>

  <node pkg="face_detection_situated" exec="camera_calibration" name="camera_calibration" namespace="$(var namespace)" output="screen">
    <param from="$(var config)"/>
    <param name="method" value="$(var method)"/>
    <param name="pattern" value="$(var pattern)"/>
    <param name="size" value="$(var size)"/>
    <param name="square" value="$(var square)"/>
    <param name="output" value="$(var output)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="image" to="$(var image)"/>
    <remap from="camera_info" to="$(var camera_info)"/>
    <remap from="set_camera_info" to="$(var set_camera_info)"/>
    <remap from="depth" to="$(var depth)"/>
    <remap from="depth/camera_info" to="$(var depth_info)"/>
    <remap from="/tf" to="$(var tf)"/>
    <remap from="/tf_static" to="$(var tf_static)"/>
  </node>
</launch>
