"""What an XML launch file would start. ROS's `launch` has no wheels, so this reads our subset."""

import os
import re
import shlex
import subprocess
import sys
import xml.etree.ElementTree as ET
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = "face_detection_situated"


@dataclass(frozen=True)
class Launched:
    """A node, or with no package a command line."""

    package: str = ""
    executable: str = ""
    namespace: str = ""
    parameters: dict[str, str] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    remaps: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    logged: tuple[str, ...] = ()  # what the launch file prints before starting it

    def command(self) -> list[str]:
        """Return the command that starts it, with a stand-in for another package's node."""
        if not self.package:
            return shlex.split(self.executable)
        program = ["-m", f"{PACKAGE}.ros.nodes.{self.executable}"]
        if self.package != PACKAGE:
            program = [str(ROOT / f"test/stand_ins/{self.executable}.py")]
        options = [("-p", f"{name}:={value}") for name, value in self.parameters.items()]
        options += [("--params-file", path) for path in self.files]
        options += [("-r", f"{old}:={new}") for old, new in self.remaps.items()]
        options += [("-r", f"__ns:=/{self.namespace.strip('/')}")]
        return [
            sys.executable,
            *program,
            "--ros-args",
            *(word for pair in options for word in pair),
        ]


def _expand(text: str, values: dict[str, str], environment: dict[str, str]) -> str:
    def substitute(match: re.Match[str]) -> str:
        kind, *words = shlex.split(match[1])
        if kind == "command":
            return subprocess.check_output(shlex.split(words[0]), text=True)
        if kind == "var":
            return values[words[0]]
        if kind == "env":
            return environment.get(*words)
        if kind == "eval":
            return str(eval(words[0], {}))
        known = {
            ("find-pkg-share", PACKAGE): str(ROOT),
            ("dirname",): str(ROOT / "launch"),
            ("exec-in-pkg", "fds", PACKAGE): f"{sys.executable} -m {PACKAGE}",
        }
        return known[(kind, *words)]

    while "$(" in text:
        text = re.sub(r"\$\(([^()]*)\)", substitute, text)
    return text


def _walk(parent: ET.Element, values: dict[str, str], scope: Launched) -> tuple[list, Launched]:
    """Return what the children start, and the scope as they leave it."""
    started: list[Launched] = []
    for element in parent:
        tag = element.tag
        given = {
            key: _expand(text, values, scope.environment)
            for key, text in element.attrib.items()
            if key != "description"
        }
        if given.get("if", "true").lower() != "true" or given.get("unless", "").lower() == "true":
            continue
        if tag == "let" or (tag == "arg" and "value" in given):
            values[given["name"]] = given["value"]
        elif tag == "arg":
            values[given["name"]] = values.get(given["name"]) or given["default"]
        elif tag == "param" and "from" in given:
            scope = replace(scope, files=(*scope.files, given["from"]))
        elif tag in {"param", "set_parameter"}:
            quoted = '"{}"'.format(" ".join(given["value"].replace('"', r"\"").split()))
            value = quoted if given.get("type") == "str" else given["value"]
            scope = replace(scope, parameters=scope.parameters | {given["name"]: value})
        elif tag in {"remap", "set_remap"}:
            scope = replace(scope, remaps=scope.remaps | {given["from"]: given["to"]})
        elif tag == "set_env":
            scope = replace(scope, environment=scope.environment | {given["name"]: given["value"]})
        elif tag == "unset_env":
            kept = {name: text for name, text in scope.environment.items() if name != given["name"]}
            scope = replace(scope, environment=kept)
        elif tag == "log":
            scope = replace(scope, logged=(*scope.logged, given["message"]))
        elif tag == "push_ros_namespace":
            scope = replace(scope, namespace=given["namespace"])
        elif tag == "node":
            node = replace(scope, package=given["pkg"], executable=given["exec"])
            node = replace(node, namespace=given.get("namespace", scope.namespace))
            started.append(_walk(element, values, node)[1])
        elif tag == "executable":
            started.append(replace(scope, executable=given["cmd"]))
        elif tag in {"group", "include"}:
            started += _walk(element, values, scope)[0]
            if tag == "include":
                included, scope = _walk(ET.parse(given["file"]).getroot(), values, scope)
                started += included
        else:
            raise ValueError(f"<{tag}> is not understood")
    return started, scope


def read_launch(name: str, **arguments: str) -> list[Launched]:
    """Return what `ros2 launch` starts for one of our files."""
    return _walk(ET.parse(ROOT / f"launch/{name}.launch.xml").getroot(), arguments, Launched())[0]
