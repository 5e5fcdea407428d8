"""The node that a robot builder would write instead: rclpy, ONNX Runtime and half-size YuNet.

    python benchmarks/plain_node.py YUNET [--colour-only] --ros-args -r image:=... -r depth:=...

It imports nothing from this project. It receives depth, the calibrations and TF but does no work on
them, and with `--colour-only` it does not even subscribe to them. Both favour it.
"""

import sys

import cv2
import numpy as np
import onnxruntime
import rclpy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2D, Detection2DArray

SCALE, THRESHOLD, OVERLAP = 0.5, 0.6, 0.3
STRIDES = (8, 16, 32)


def find_faces(session: onnxruntime.InferenceSession, image: np.ndarray) -> list[list[float]]:
    """Return x, y, width and height of each face in a BGR image."""
    height, width = image.shape[:2]
    blob = np.zeros((1, 3, height + -height % 32, width + -width % 32), np.float32)
    blob[0, :, :height, :width] = image.transpose(2, 0, 1)
    names = [f"{name}_{stride}" for stride in STRIDES for name in ("cls", "obj", "bbox")]
    outputs, boxes, scores = iter(session.run(names, {"input": blob})), [], []
    for stride in STRIDES:
        score, raw = np.sqrt(next(outputs) * next(outputs)).ravel(), next(outputs)[0]
        for cell in np.flatnonzero(score > THRESHOLD):
            row, column = divmod(cell, blob.shape[3] // stride)
            size = np.exp(raw[cell, 2:]) * stride
            boxes.append([*((raw[cell, :2] + (column, row)) * stride - size / 2), *size])
            scores.append(float(score[cell]))
    return [boxes[index] for index in cv2.dnn.NMSBoxes(boxes, scores, THRESHOLD, OVERLAP)]


def main() -> None:
    """Run the node."""
    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(sys.argv[1], options)
    rclpy.init()
    node = rclpy.create_node("plain")
    output = node.create_publisher(Detection2DArray, "faces/detections", 10)

    def detect(message: Image | CompressedImage) -> None:
        data = np.frombuffer(message.data, np.uint8)
        if isinstance(message, Image):
            whole = data.reshape(message.height, message.width, 3)
            small = cv2.resize(whole, None, fx=SCALE, fy=SCALE)
        else:
            small = cv2.imdecode(data, cv2.IMREAD_REDUCED_COLOR_2)
        found = Detection2DArray(header=message.header)
        for x, y, width, height in np.divide(find_faces(session, small), SCALE).tolist():
            found.detections.append(face := Detection2D(header=message.header))
            face.bbox.center.position.x, face.bbox.center.position.y = x + width / 2, y + height / 2
            face.bbox.size_x, face.bbox.size_y = width, height
        output.publish(found)

    image, depth = node.resolve_topic_name("image"), node.resolve_topic_name("depth")
    node.create_subscription(CompressedImage if "compressed" in image else Image, image, detect, 2)
    if "--colour-only" not in sys.argv:
        node.create_subscription(Image, depth, lambda _: None, 2)
        node.create_subscription(TFMessage, "/tf", lambda _: None, 100)
        for topic in (image, depth):
            beside = topic.partition("image_raw")[0] + "camera_info"
            node.create_subscription(CameraInfo, beside, lambda _: None, 2)
    try:
        rclpy.spin(node)
    except (KeyboardInterrupt, Exception):  # a signal can end the executor with any of several
        if rclpy.ok():
            raise


if __name__ == "__main__":
    main()
