<launch>
  <!-- Whatever starts after this file can send a whole raw image through Fast DDS's shared memory.
       A profile that the user has named stays in force. -->

  <!-- Kilted renamed Fast DDS's variable, and warns of the old one. Releases go by the alphabet. -->
  <let name="fastdds_variable" value="$(eval &quot;'FASTDDS' if '$(env ROS_DISTRO jazzy)' &gt;= 'kilted' else 'FASTRTPS'&quot;)_DEFAULT_PROFILES_FILE"/>
  <let name="fastdds_profile" value="$(env FASTRTPS_DEFAULT_PROFILES_FILE $(find-pkg-share face_detection_situated)/config/fastdds_large_images.xml)"/>
  <set_env name="$(var fastdds_variable)" value="$(env $(var fastdds_variable) $(var fastdds_profile))"/>
</launch>
