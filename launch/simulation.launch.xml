<launch>
  <arg name="headless" default="false" description="Open no Gazebo window."/>
  <arg name="rviz" default="true" description="Open RViz."/>
  <arg name="live_depth" default="true" description="Give the detector the depth camera. Without it the camera is a plain one."/>
  <arg name="speed" default="1.0" description="Of real time, at most."/>
  <arg name="autostart" default="search" description="The mode in which follow:=true starts the simulated head. none leaves it off."/>

  <!-- The simulated robot must not be mistaken for a real one on the network. -->
  <set_env name="ROS_AUTOMATIC_DISCOVERY_RANGE" value="LOCALHOST"/>
  <!-- Humble knows only this older variable, which later releases warn of. -->
  <set_env name="ROS_LOCALHOST_ONLY" value="1" if="$(eval &quot;'$(env ROS_DISTRO unknown)' == 'humble'&quot;)"/>
  <set_env name="GZ_IP" value="127.0.0.1"/>
  <include file="$(dirname)/large_images.xml"/>

  <let name="fds" value="$(exec-in-pkg fds face_detection_situated)"/>
  <let name="share" value="$(find-pkg-share face_detection_situated)"/>
  <let name="depth" value="depth"/>
  <let name="depth" value="/camera/depth_registered/image_raw" if="$(var live_depth)"/>

  <executable name="gazebo" output="screen" cmd="$(var fds) simulate --speed $(var speed) --headless" if="$(var headless)"/>
  <executable name="gazebo" output="screen" cmd="$(var fds) simulate --speed $(var speed)" unless="$(var headless)"/>

  <node pkg="ros_gz_bridge" exec="parameter_bridge" output="screen">
    <param name="config_file" value="$(var share)/config/simulation_bridge.yaml"/>
  </node>
  <node pkg="robot_state_publisher" exec="robot_state_publisher" output="screen">
    <param name="robot_description" value="$(command '$(var fds) simulate --urdf')" type="str"/>
    <param name="publish_frequency" value="50.0"/>
  </node>
  <node pkg="rviz2" exec="rviz2" args="-d $(var share)/config/simulation.rviz" if="$(var rviz)">
    <param name="use_sim_time" value="true"/>
  </node>

  <include file="$(dirname)/robot.launch.xml">
    <arg name="image" value="/camera/image_raw"/>
    <arg name="velocity_topic" value="/simulation/cmd_vel"/>
    <arg name="config" value="$(var share)/config/simulation.yaml"/>
    <arg name="use_sim_time" value="true"/>
  </include>
</launch>
