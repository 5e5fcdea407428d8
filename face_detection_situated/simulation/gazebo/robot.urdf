<?xml version="1.0"?>
<!-- A round base with a pan-tilt head: the one description for Gazebo, TF and RViz. -->
<robot name="robot">
  <material name="body"><color rgba="0.75 0.15 0.12 1"/></material>
  <material name="dark"><color rgba="0.15 0.15 0.15 1"/></material>

  <link name="base_footprint"/>
  <joint name="base" type="fixed">
    <parent link="base_footprint"/><child link="base_link"/><origin xyz="0 0 0.1"/>
  </joint>
  <link name="base_link">
    <inertial><mass value="30"/><inertia ixx="1.5" iyy="1.5" izz="0.9" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.06"/><geometry><cylinder radius="0.25" length="0.24"/></geometry><material name="body"/></visual>
    <visual><origin xyz="0.15 0 0.68"/><geometry><cylinder radius="0.02" length="0.82"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.06"/><geometry><cylinder radius="0.25" length="0.24"/></geometry></collision>
    <collision><origin xyz="0.2 0 -0.07"/><geometry><sphere radius="0.03"/></geometry></collision>
    <collision><origin xyz="-0.2 0 -0.07"/><geometry><sphere radius="0.03"/></geometry></collision>
  </link>
  <gazebo reference="base_link"><mu1>0</mu1><mu2>0</mu2></gazebo>

  <joint name="left_wheel" type="continuous">
    <parent link="base_link"/><child link="left_wheel_link"/><origin xyz="0 0.2 0"/><axis xyz="0 1 0"/>
  </joint>
  <link name="left_wheel_link">
    <inertial><mass value="2"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.1" length="0.04"/></geometry><material name="dark"/></visual>
    <collision><geometry><sphere radius="0.1"/></geometry></collision>
  </link>
  <joint name="right_wheel" type="continuous">
    <parent link="base_link"/><child link="right_wheel_link"/><origin xyz="0 -0.2 0"/><axis xyz="0 1 0"/>
  </joint>
  <link name="right_wheel_link">
    <inertial><mass value="2"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.1" length="0.04"/></geometry><material name="dark"/></visual>
    <collision><geometry><sphere radius="0.1"/></geometry></collision>
  </link>

  <joint name="laser" type="fixed">
    <parent link="base_link"/><child link="laser_link"/><origin xyz="0 0 0.22"/>
  </joint>
  <link name="laser_link"/>

  <joint name="pan" type="revolute">
    <parent link="base_link"/><child link="pan_link"/><origin xyz="0.15 0 1.1"/><axis xyz="0 0 1"/>
    <limit lower="-2.6" upper="2.6" effort="10" velocity="1.5"/>
  </joint>
  <link name="pan_link">
    <inertial><mass value="0.3"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><cylinder radius="0.03" length="0.04"/></geometry><material name="body"/></visual>
  </link>
  <joint name="tilt" type="revolute">
    <parent link="pan_link"/><child link="camera_link"/><origin xyz="0 0 0.05"/><axis xyz="0 1 0"/>
    <limit lower="-0.8" upper="1.2" effort="10" velocity="1.5"/>
  </joint>
  <link name="camera_link">
    <inertial><mass value="0.3"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.03 0 0"/><geometry><box size="0.06 0.1 0.05"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="optical" type="fixed">
    <parent link="camera_link"/><child link="camera_optical_frame"/>
    <origin rpy="-1.5707963 0 -1.5707963"/>
  </joint>
  <link name="camera_optical_frame"/>

  <!-- Gazebo's cameras look along x, and name the optical frame in their messages. The field of
       view gives a focal length of 480 pixels. A sensor with no subscriber is not rendered. -->
  <gazebo reference="camera_link">
    <sensor name="camera" type="camera">
      <topic>camera/image_raw</topic><update_rate>10</update_rate>
      <gz_frame_id>camera_optical_frame</gz_frame_id>
      <camera>
        <camera_info_topic>camera/camera_info</camera_info_topic>
        <optical_frame_id>camera_optical_frame</optical_frame_id>
        <horizontal_fov>1.1760052</horizontal_fov>
        <image><width>640</width><height>480</height></image>
        <clip><near>0.2</near><far>20</far></clip>
        <!-- Ogre 2 roughly squares this, which leaves about two grey levels. -->
        <noise><type>gaussian</type><mean>0</mean><stddev>0.06</stddev></noise>
      </camera>
    </sensor>
    <sensor name="depth" type="depth_camera">
      <topic>camera/depth_registered/image_raw</topic><update_rate>10</update_rate>
      <gz_frame_id>camera_optical_frame</gz_frame_id>
      <camera>
        <camera_info_topic>camera/depth_registered/camera_info</camera_info_topic>
        <optical_frame_id>camera_optical_frame</optical_frame_id>
        <horizontal_fov>1.1760052</horizontal_fov>
        <image><width>640</width><height>480</height></image>
        <clip><near>0.2</near><far>20</far></clip>
      </camera>
    </sensor>
  </gazebo>
  <gazebo reference="laser_link">
    <sensor name="laser" type="gpu_lidar">
      <topic>scan</topic><update_rate>4</update_rate><gz_frame_id>laser_link</gz_frame_id>
      <lidar>
        <scan><horizontal><samples>120</samples><min_angle>-3.1154</min_angle><max_angle>3.1154</max_angle></horizontal></scan>
        <range><min>0.26</min><max>10</max></range>
        <noise><type>gaussian</type><mean>0</mean><stddev>0.01</stddev></noise>
      </lidar>
    </sensor>
  </gazebo>

  <gazebo>
    <plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
      <left_joint>left_wheel</left_joint><right_joint>right_wheel</right_joint>
      <wheel_separation>0.4</wheel_separation><wheel_radius>0.1</wheel_radius>
      <max_linear_acceleration>1</max_linear_acceleration><min_linear_acceleration>-1</min_linear_acceleration>
      <topic>simulation/cmd_vel</topic><odom_topic>odom</odom_topic><tf_topic>tf</tf_topic>
      <frame_id>odom</frame_id><child_frame_id>base_footprint</child_frame_id>
      <odom_publish_frequency>25</odom_publish_frequency>
    </plugin>
    <plugin filename="gz-sim-joint-trajectory-controller-system" name="gz::sim::systems::JointTrajectoryController">
      <topic>simulation/head/joint_trajectory</topic>
      <joint_name>pan</joint_name><position_p_gain>4</position_p_gain><position_d_gain>0.8</position_d_gain>
      <position_cmd_min>-10</position_cmd_min><position_cmd_max>10</position_cmd_max>
      <joint_name>tilt</joint_name><position_p_gain>2</position_p_gain><position_d_gain>0.4</position_d_gain>
      <position_cmd_min>-10</position_cmd_min><position_cmd_max>10</position_cmd_max>
    </plugin>
    <plugin filename="gz-sim-joint-state-publisher-system" name="gz::sim::systems::JointStatePublisher">
      <topic>joint_states</topic>
    </plugin>
    <plugin filename="gz-sim-odometry-publisher-system" name="gz::sim::systems::OdometryPublisher">
      <odom_topic>truth/robot</odom_topic><odom_frame>world</odom_frame><dimensions>3</dimensions>
      <odom_publish_frequency>10</odom_publish_frequency>
    </plugin>
  </gazebo>
</robot>
