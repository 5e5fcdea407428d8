"""The layouts of vision_msgs 4.1, tf2_msgs and hri_msgs 2.0, for bags and tests without them."""

_HEADER = "std_msgs/Header header\n"
_RESULTS = _HEADER + "ObjectHypothesisWithPose[] results\n"

# The slots of `FacialLandmarks` that our five landmarks fill, in their order. Its right is the
# person's. The real message names the other 65 too; constants are no part of the layout.
LANDMARK_SLOTS = {
    "RIGHT_PUPIL": 68,
    "LEFT_PUPIL": 69,
    "NOSE": 30,
    "MOUTH_OUTER_RIGHT": 48,
    "MOUTH_OUTER_LEFT": 54,
}
SLOT_COUNT = 70

DEFINITIONS = {
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "vision_msgs/msg/Point2D": "float64 x\nfloat64 y",
    "vision_msgs/msg/Pose2D": "Point2D position\nfloat64 theta",
    "vision_msgs/msg/BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "vision_msgs/msg/BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "vision_msgs/msg/ObjectHypothesis": "string class_id\nfloat64 score",
    "vision_msgs/msg/ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose"
    ),
    "vision_msgs/msg/Detection2D": _RESULTS + "BoundingBox2D bbox\nstring id",
    "vision_msgs/msg/Detection3D": _RESULTS + "BoundingBox3D bbox\nstring id",
    "vision_msgs/msg/Detection2DArray": _HEADER + "Detection2D[] detections",
    "vision_msgs/msg/Detection3DArray": _HEADER + "Detection3D[] detections",
    "hri_msgs/msg/IdsList": _HEADER + "string[] ids",
    "hri_msgs/msg/IdsMatch": (
        "string id1\nint8 id1_type\nstring id2\nint8 id2_type\nfloat32 confidence"
    ),
    "hri_msgs/msg/NormalizedRegionOfInterest2D": (
        _HEADER + "float32 xmin\nfloat32 ymin\nfloat32 xmax\nfloat32 ymax\nfloat32 c"
    ),
    "hri_msgs/msg/NormalizedPointOfInterest2D": "float32 x\nfloat32 y\nfloat32 c",
    "hri_msgs/msg/FacialLandmarks": (
        "".join(f"uint8 {name}={slot}\n" for name, slot in LANDMARK_SLOTS.items())
        + _HEADER
        + f"NormalizedPointOfInterest2D[{SLOT_COUNT}] landmarks\nuint32 height\nuint32 width"
    ),
}
