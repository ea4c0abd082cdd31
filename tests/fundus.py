"""Drawn fundus photographs, with a known disc. They test the plumbing, not the diagnosis."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter


def draw(seed=0, cup=0.3, at=(0.7, 0.5), side=480, colour=(180, 90, 40)):
    """`at` is the disc's place, as shares of the width and height."""
    rng, image = np.random.default_rng(seed), Image.new("RGB", (side, side), colour)
    pen, centre, radius = ImageDraw.Draw(image), np.array(at) * side, side / 16
    pen.circle(centre.tolist(), radius, (225, 135, 70))
    pen.circle(centre.tolist(), radius * cup, (250, 210, 140))
    for angle in np.radians(rng.normal([60, 85, 115, 170, 240, 270, 300, 10], 12)):
        turns = angle + rng.normal(0, 0.15, 12).cumsum()
        path = centre + rng.normal(0, 3, 2) + (np.column_stack([np.cos(turns), np.sin(turns)]) * side / 30).cumsum(0)
        pen.line([tuple(centre), *map(tuple, path)], (160, 68, 32), side // 150)
    mask = Image.new("L", image.size)
    ImageDraw.Draw(mask).circle((side / 2, side / 2), side / 2 - 2, 255)
    return Image.composite(image.filter(ImageFilter.GaussianBlur(side / 500)), Image.new("RGB", image.size), mask)


def saved(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()
