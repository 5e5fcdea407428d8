"""The scene as an SDF world, with a mesh and a picture for each panel."""

import math
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.files import write_bytes
from face_detection_situated.formats.image_file import write_image
from face_detection_situated.simulation.gazebo import scene
from face_detection_situated.simulation.rendering.renderer import Panel

ROBOT = Path(__file__).with_name("robot.urdf")
STRIP = 6  # rows of a cut-out's picture that share an outline

_WORLD = """<?xml version="1.0"?>
<sdf version="1.10"><world name="room">
<physics name="default" type="dart"><max_step_size>0.01</max_step_size>
  <real_time_factor>{speed}</real_time_factor></physics>
<plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
<plugin filename="gz-sim-user-commands-system" name="gz::sim::systems::UserCommands"/>
<plugin filename="gz-sim-scene-broadcaster-system" name="gz::sim::systems::SceneBroadcaster"/>
<plugin filename="gz-sim-sensors-system" name="gz::sim::systems::Sensors">
  <render_engine>ogre2</render_engine></plugin>
<scene><ambient>1 1 1</ambient><shadows>false</shadows><grid>false</grid></scene>
<model name="room"><static>true</static><link name="all">
<collision name="floor"><geometry><plane><normal>0 0 1</normal></plane></geometry></collision>
{still}</link></model>
<model name="walker"><pose>0 {stride} 0 0 0 0</pose>
<link name="body"><gravity>false</gravity>{walker}</link>
<joint name="path" type="prismatic"><parent>world</parent><child>body</child>
  <axis><xyz>0 1 0</xyz></axis></joint>
<plugin filename="gz-sim-joint-position-controller-system"
  name="gz::sim::systems::JointPositionController"><joint_name>path</joint_name>
  <initial_position>{middle}</initial_position>
  <p_gain>{spring}</p_gain><i_gain>0</i_gain><d_gain>0</d_gain></plugin>
<plugin filename="gz-sim-odometry-publisher-system" name="gz::sim::systems::OdometryPublisher">
  <odom_topic>truth/walker</odom_topic><odom_frame>world</odom_frame>
  <odom_publish_frequency>10</odom_publish_frequency></plugin>
</model>
<include><uri>{robot}</uri></include>
</world></sdf>
"""
# The pictures glow, so that they need no lights and look the same under any renderer.
_VISUAL = """<visual name="{name}"><cast_shadows>false</cast_shadows>
<geometry><mesh><uri>{path}.obj</uri></mesh></geometry>
<material><diffuse>0 0 0 1</diffuse><specular>0 0 0 1</specular><emissive>1 1 1 1</emissive>
<pbr><metal><emissive_map>{path}.png</emissive_map></metal></pbr></material></visual>
"""


def _rectangles(opaque: Bytes) -> list[tuple[float, float, float, float]]:
    """Return left, top, right and bottom, as shares of a picture, of rectangles that fill a mask.

    Depth cameras and lasers ignore transparency, so a cut-out's mesh has to have its outline.
    """
    rows, columns = opaque.shape
    found: list[tuple[float, float, float, float]] = []
    starts = [y for y in range(0, rows, STRIP) if not y or (opaque[y] != opaque[y - STRIP]).any()]
    for top, bottom in zip(starts, [*starts[1:], rows], strict=True):
        edges = np.flatnonzero(np.diff(opaque[top], prepend=0, append=0)).reshape(-1, 2) / columns
        found += [(left, top / rows, right, bottom / rows) for left, right in edges.tolist()]
    return found


def _visual(panel: Panel, path: Path) -> str:
    """Write a panel's files, and return the SDF that shows them."""
    picture = panel.texture.pixels[:, : panel.texture.levels[0, 1]]
    normal = np.cross(panel.down, panel.right)
    lines = ["vn {} {} {}".format(*normal / np.linalg.norm(normal))]
    for index, (left, top, right, bottom) in enumerate(_rectangles(picture[..., 3] // 128)):
        for u, v in ((left, top), (left, bottom), (right, bottom), (right, top)):
            lines += ["v {} {} {}".format(*panel.corner + u * panel.right + v * panel.down)]
            lines += [f"vt {u} {1 - v}"]
        for corners in ((1, 2, 3), (1, 3, 4), (3, 2, 1), (4, 3, 1)):  # both sides
            lines.append("f " + " ".join(f"{4 * index + k}/{4 * index + k}/1" for k in corners))
    write_bytes(path.with_suffix(".obj"), "\n".join([*lines, ""]).encode())
    write_image(path.with_suffix(".png"), picture[..., :3])
    return _VISUAL.format(name=path.name, path=escape(str(path)))


def write_world(folder: Path, speed: float = 1.0) -> Path:
    """Write the world and its files into a folder. `speed` is the most that time runs at."""
    folder, people = folder.resolve(), scene.people()
    walker = _visual(people.pop("walking").panel, folder / "walker")
    panels = [*scene.furniture(), *(person.panel for person in people.values())]
    world = _WORLD.format(
        speed=speed,
        still="".join(_visual(panel, folder / f"panel{i}") for i, panel in enumerate(panels)),
        walker=walker,
        # A kilogram on an undamped spring walks to and fro for ever.
        stride=scene.STRIDE,
        middle=-scene.STRIDE,
        spring=(math.tau / scene.STRIDE_PERIOD) ** 2,
        robot=escape(str(ROBOT)),
    )
    write_bytes(folder / "room.sdf", world.encode())
    return folder / "room.sdf"
