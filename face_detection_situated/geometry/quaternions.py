"""Rigid transforms as seven plain numbers. For one at a time, this is faster than NumPy."""

import math

Sample = tuple[float, ...]  # x, y, z, and a unit quaternion x, y, z, w
IDENTITY: Sample = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)


def compose(outer: Sample, inner: Sample) -> Sample:
    """Return the transform that applies `inner` and then `outer`."""
    tx, ty, tz, a, b, c, d = outer
    x, y, z, e, f, g, h = inner
    u, v, w = 2 * (b * z - c * y), 2 * (c * x - a * z), 2 * (a * y - b * x)
    return (
        tx + x + d * u + b * w - c * v,
        ty + y + d * v + c * u - a * w,
        tz + z + d * w + a * v - b * u,
        d * e + a * h + b * g - c * f,
        d * f + b * h + c * e - a * g,
        d * g + c * h + a * f - b * e,
        d * h - a * e - b * f - c * g,
    )


def invert(sample: Sample) -> Sample:
    """Return the transform that undoes another."""
    x, y, z, a, b, c, d = sample
    return compose((0, 0, 0, -a, -b, -c, d), (-x, -y, -z, 0, 0, 0, 1))


def slerp(before: Sample, after: Sample, share: float) -> Sample:
    """Interpolate the translation along a line, and the rotation along the shorter arc."""
    if before == after:
        return before
    x, y, z, a, b, c, d = before
    u, v, w, e, f, g, h = after
    cosine = a * e + b * f + c * g + d * h
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-9)
    early = math.sin((1 - share) * angle) / math.sin(angle)
    late = math.sin(share * angle) / math.sin(angle) * math.copysign(1, cosine)
    return (
        x + share * (u - x),
        y + share * (v - y),
        z + share * (w - z),
        early * a + late * e,
        early * b + late * f,
        early * c + late * g,
        early * d + late * h,
    )
