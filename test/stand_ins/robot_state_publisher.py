"""Stands in for robot_state_publisher: TF and the latched description, from a URDF."""

import xml.etree.ElementTree as ET

import cv2
import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String

from face_detection_situated.geometry.poses import from_angles
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.ros.messages.sensors import transform_message
from face_detection_situated.ros.nodes.inputs import LATCHED
from face_detection_situated.ros.nodes.ros_messages import make, message_type
from face_detection_situated.ros.nodes.spin import spin
from face_detection_situated.ros.stream.transforms import TF_MESSAGE


def numbers(joint, tag, name):
    found = joint.find(f"{tag}[@{name}]")
    return np.zeros(3) if found is None else np.array(found.get(name).split(), float)


def link(joint, stamp, angle=0.0):
    pose = from_angles(numbers(joint, "origin", "xyz"), *numbers(joint, "origin", "rpy"))
    pose[:3, :3] @= cv2.Rodrigues(angle * numbers(joint, "axis", "xyz"))[0]
    header = Header(stamp=stamp, frame_id=joint.find("parent").get("link"))
    return transform_message(make, header, joint.find("child").get("link"), pose)


class StatePublisher(Node):
    def __init__(self):
        super().__init__("robot_state_publisher")
        text = self.declare_parameter("robot_description", "").value
        self._period = 1 / self.declare_parameter("publish_frequency", 20.0).value
        self._joints, self._last = (
            {j.get("name"): j for j in ET.fromstring(text).findall("joint")},
            -1,
        )
        self.create_publisher(String, "robot_description", LATCHED).publish(String(data=text))
        fixed = [link(j, Header().stamp) for j in self._joints.values() if j.get("type") == "fixed"]
        kind = message_type(TF_MESSAGE)
        self.create_publisher(kind, "/tf_static", LATCHED).publish(kind(transforms=fixed))
        self._tf = self.create_publisher(kind, "/tf", 100)
        self.create_subscription(JointState, "joint_states", self._receive, 10)

    def _receive(self, states):
        if seconds(states) - self._last > 0.99 * self._period:
            self._last, pairs = seconds(states), zip(states.name, states.position, strict=True)
            moving = [link(self._joints[name], states.header.stamp, at) for name, at in pairs]
            self._tf.publish(make(TF_MESSAGE, transforms=moving))


if __name__ == "__main__":
    spin(StatePublisher)
