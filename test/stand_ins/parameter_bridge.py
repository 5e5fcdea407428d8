"""Stands in for ros_gz_bridge: the same YAML, for the types that the simulation uses."""

import array
import ctypes
import importlib
import os
import sys
from pathlib import Path

# Gazebo's bindings need their own, newer C++ library, so it is loaded before anything else's.
LIBRARIES = Path(sys.prefix, "gazebo-python", "lib")
ctypes.CDLL(LIBRARIES / "libstdc++.so.6")
sys.path += map(str, LIBRARIES.glob("python3.*/site-packages"))

import rclpy
from gz.transport14 import Node as GazeboNode
from rclpy.node import Node

from face_detection_situated.base.files import parse_yaml
from face_detection_situated.ros.nodes.ros_messages import message_type

ENCODINGS = {3: ("rgb8", 3), 13: ("32FC1", 4)}


def gazebo_type(name):
    stem = name.rpartition(".")[2]
    module = {"LaserScan": "laserscan", "CameraInfo": "camera_info"}.get(stem, stem.lower())
    module = module.replace("jointt", "joint_t")
    return getattr(importlib.import_module(f"gz.msgs11.{module}_pb2"), stem)


def copy(source, target, names):
    for name in names:
        setattr(target, name, getattr(source, name))


def header(source, target):
    """Fill a header, and return the child frame that Gazebo keeps in it."""
    target.header.stamp.sec, target.header.stamp.nanosec = source.stamp.sec, source.stamp.nsec
    data = {entry.key: entry.value[0] for entry in source.data if entry.value}
    target.header.frame_id = data.get("frame_id", "")
    return data.get("child_frame_id", "")


def clock(gz, ros):
    ros.clock.sec, ros.clock.nanosec = gz.sim.sec, gz.sim.nsec


def transforms(gz, ros):
    for pose in gz.pose:
        stamped = message_type("geometry_msgs/msg/TransformStamped")()
        stamped.child_frame_id = header(pose.header, stamped)
        copy(pose.position, stamped.transform.translation, "xyz")
        copy(pose.orientation, stamped.transform.rotation, "xyzw")
        ros.transforms.append(stamped)


def odometry(gz, ros):
    ros.child_frame_id = header(gz.header, ros)
    copy(gz.pose.position, ros.pose.pose.position, "xyz")
    copy(gz.pose.orientation, ros.pose.pose.orientation, "xyzw")
    copy(gz.twist.linear, ros.twist.twist.linear, "xyz")
    copy(gz.twist.angular, ros.twist.twist.angular, "xyz")


def joints(gz, ros):
    header(gz.header, ros)
    ros.name = [joint.name for joint in gz.joint]
    ros.position = [joint.axis1.position for joint in gz.joint]


def scan(gz, ros):
    header(gz.header, ros)
    copy(gz, ros, ("angle_min", "angle_max", "range_min", "range_max"))
    ros.header.frame_id, ros.angle_increment = gz.frame, gz.angle_step
    ros.ranges = array.array("f", gz.ranges)


def image(gz, ros):
    header(gz.header, ros)
    ros.encoding, size = ENCODINGS[gz.pixel_format_type]
    ros.width, ros.height, ros.step = gz.width, gz.height, gz.width * size
    ros.data = array.array("B", gz.data)


def info(gz, ros):
    header(gz.header, ros)
    ros.width, ros.height, ros.distortion_model = gz.width, gz.height, "plumb_bob"
    ros.d, ros.k, ros.p = list(gz.distortion.k), list(gz.intrinsics.k), list(gz.projection.p)


def twist(ros, gz):
    copy(ros.twist.linear, gz.linear, "xyz")
    copy(ros.twist.angular, gz.angular, "xyz")


def trajectory(ros, gz):
    gz.joint_names.extend(ros.joint_names)
    for point in ros.points:
        time = {"sec": point.time_from_start.sec, "nsec": point.time_from_start.nanosec}
        gz.points.add(positions=point.positions, time_from_start=time)


CONVERTERS = {
    ("rosgraph_msgs/msg/Clock", "gz.msgs.Clock"): clock,
    ("tf2_msgs/msg/TFMessage", "gz.msgs.Pose_V"): transforms,
    ("nav_msgs/msg/Odometry", "gz.msgs.Odometry"): odometry,
    ("sensor_msgs/msg/JointState", "gz.msgs.Model"): joints,
    ("sensor_msgs/msg/LaserScan", "gz.msgs.LaserScan"): scan,
    ("sensor_msgs/msg/Image", "gz.msgs.Image"): image,
    ("sensor_msgs/msg/CameraInfo", "gz.msgs.CameraInfo"): info,
    ("geometry_msgs/msg/TwistStamped", "gz.msgs.Twist"): twist,
    ("trajectory_msgs/msg/JointTrajectory", "gz.msgs.JointTrajectory"): trajectory,
}


def bridge(node, gazebo, topic_name, ros_type_name, gz_type_name, direction, lazy=False):
    convert = CONVERTERS[ros_type_name, gz_type_name]
    ros, gz = message_type(ros_type_name), gazebo_type(gz_type_name)

    def forwarder(publisher, kind):
        def forward(source):
            convert(source, target := kind())
            publisher.publish(target)

        return forward

    if direction == "ROS_TO_GZ":
        node.create_subscription(
            ros, topic_name, forwarder(gazebo.advertise(topic_name, gz), gz), 10
        )
        return
    publisher, subscribed = node.create_publisher(ros, topic_name, 10), False

    def follow():
        nonlocal subscribed
        wanted = not lazy or publisher.get_subscription_count() > 0
        if wanted and not subscribed:
            gazebo.subscribe(gz, topic_name, forwarder(publisher, ros))
        elif subscribed and not wanted:
            gazebo.unsubscribe(topic_name)
        subscribed = wanted

    node.create_timer(0.5, follow)


def main():
    rclpy.init()
    node, gazebo = Node("parameter_bridge"), GazeboNode()
    path = Path(node.declare_parameter("config_file", "").value)
    for entry in parse_yaml(path.read_text(), path):
        bridge(node, gazebo, **entry)
    try:
        rclpy.spin(node)
    finally:
        os._exit(0)  # Gazebo's threads abort an orderly exit


if __name__ == "__main__":
    main()
