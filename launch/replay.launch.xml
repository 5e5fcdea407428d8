<launch>
  <arg name="bag" description="The ROS 2 bag to play."/>
  <arg name="image" description="The bag's image topic."/>
  <arg name="camera_info" description="Its CameraInfo topic."/>
  <arg name="depth" default="depth" description="Its depth topic, if it has one."/>
  <arg name="depth_info" default="depth/camera_info" description="The depth's CameraInfo topic, if the depth is not registered."/>
  <arg name="rate" default="1.0" description="How fast to play."/>
  <arg name="delay" default="3.0" description="Seconds for the nodes to start before it plays."/>
  <arg name="domain" default="$(eval &quot;78 if '$(env ROS_DOMAIN_ID 0)' == '77' else 77&quot;)" description="The replay's ROS domain: 77, or 78 if the shell is in 77."/>
  <arg name="discovery_range" default="LOCALHOST" description="SUBNET lets other machines join that domain."/>

  <!-- A live robot must not hear the bag's /tf and /clock, even if the replay runs on it. -->
  <set_env name="ROS_DOMAIN_ID" value="$(var domain)"/>
  <set_env name="ROS_AUTOMATIC_DISCOVERY_RANGE" value="$(var discovery_range)"/>
  <!-- Humble knows only this older variable, which later releases warn of. -->
  <let name="humble" value="$(eval &quot;'$(env ROS_DISTRO unknown)' == 'humble'&quot;)"/>
  <set_env name="ROS_LOCALHOST_ONLY" value="$(eval &quot;0 if '$(var discovery_range)' == 'SUBNET' else 1&quot;)" if="$(var humble)"/>
  <let name="join_range" value="ROS_AUTOMATIC_DISCOVERY_RANGE=$(var discovery_range)"/>
  <let name="join_range" value="ROS_LOCALHOST_ONLY=$(env ROS_LOCALHOST_ONLY 1)" if="$(var humble)"/>
  <unset_env name="ROS_STATIC_PEERS"/>
  <unset_env name="ROS_DISCOVERY_SERVER"/>
  <log message="To join this replay from another shell: unset ROS_DISCOVERY_SERVER; export ROS_DOMAIN_ID=$(var domain) $(var join_range)"/>

  <!-- The arguments above, and any others of detect.launch.xml, pass through. -->
  <include file="$(dirname)/detect.launch.xml">
    <arg name="use_sim_time" value="true"/>
  </include>

  <!-- The player refuses a delay of 0. -->
  <let name="player_delay" value="$(eval '$(var delay) or 0.001')"/>
  <!-- Only the camera and TF are played: a recorded velocity command must not drive a robot. -->
  <executable name="bag" output="screen" cmd="ros2 bag play $(var bag) --clock 100 --rate $(var rate) --delay $(var player_delay) --topics $(var tf) $(var tf_static) $(var image) $(var camera_info) $(var depth) $(var depth_info)"/>
</launch>
