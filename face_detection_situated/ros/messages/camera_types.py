"""Cameras' message types from outside core ROS, with their layouts for bags and tests."""

FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
RGBD = "realsense2_camera_msgs/msg/RGBD"

CAMERA_DEFINITIONS = {
    FFMPEG_PACKET: (
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\n"
        "uint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data"
    ),
    COMPRESSED_VIDEO: (
        "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
    ),
    RGBD: (
        "std_msgs/Header header\nsensor_msgs/CameraInfo rgb_camera_info\n"
        "sensor_msgs/CameraInfo depth_camera_info\nsensor_msgs/Image rgb\nsensor_msgs/Image depth"
    ),
}
