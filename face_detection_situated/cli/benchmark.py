"""`fds benchmark`."""

import argparse
import itertools

from face_detection_situated.base.errors import InputError
from face_detection_situated.cli.arguments import add_detector_options, chosen, detector_from
from face_detection_situated.cli.bag import add_replay_options, replay_from
from face_detection_situated.evaluation.benchmark import Benchmark, peers
from face_detection_situated.formats.model_files import YUNET_FILES
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.run import pipeline_for
from face_detection_situated.runs.totals import with_progress

WARM_UP_RUNS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("--peer", metavar="YUNET", help="YuNet's file. Default: --model's, or the fetched one.")
    add("--frames", type=int, default=300, metavar="N", help="How many to time. Default: 300.")
    add_replay_options(parser)
    add_detector_options(parser)


def run(args: argparse.Namespace) -> None:
    """Print the table of a benchmark over the start of the bag."""
    if args.frames < 1:
        raise InputError("--frames must be at least 1")
    values = chosen(args)
    detector = detector_from(values)
    peer = args.peer or (detector.model if detector.model.endswith(".onnx") else "yunet")
    stateless = {"ours, each frame alone": detector.detect, **peers(YUNET_FILES.named(peer))}
    detector.warm_up()
    with Bag(args.bag) as bag:
        replay = replay_from(bag, values)
        pipeline = pipeline_for(replay, detector)
        tracking = {"ours, tracking": lambda frame: replay.process(pipeline, frame).faces}
        benchmark = Benchmark({**tracking, **stateless})
        frames = (each.frame for each in with_progress(replay, len(replay)) if each.frame)
        timed = 0
        for frame in itertools.islice(frames, args.frames):
            for find in [*stateless.values()] * (0 if timed else WARM_UP_RUNS):
                find(frame)
            benchmark.run(frame, None)
            timed += 1
    if not timed:
        raise InputError(f"no image on {replay.roles['image']} could be decoded")
    print(benchmark.table())
    print(f"\nCPU time on one thread over {timed} frames. Full-size YuNet's faces are the truth.")
