"""Video files as cameras and phones write them."""

from fractions import Fraction

import av
import numpy as np

RATE = 10
FINE = {"qmin": "2", "qmax": "2"}
QUALITY = {"libx264": {}, "libvpx": FINE | {"crf": "2"}}


def write_clip(path, images, times=None, *, codec="libx264", prepare=None, sound=0, **options):
    """Write images, at these times in seconds, with so many seconds of sound."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, RATE, dict(QUALITY.get(codec, FINE)))
        encoder = stream.codec_context
        encoder.height, encoder.width = images[0].shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        tick = Fraction(1, 1000 if times else RATE)
        encoder.time_base = tick
        if prepare:
            prepare(stream)
        if sound:
            audio = container.add_stream("aac", 8000, layout="mono")
            silence = np.zeros((1, 8000 * sound), np.float32)
            frame = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            container.mux(audio.encode(frame) + audio.encode(None))
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame.pts, frame.time_base = round(times[index] / tick) if times else index, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
