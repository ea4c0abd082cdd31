"""Find the optic disc in a photograph, and crop it so that discs from any camera fill the same share of the frame."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from arcuate.images.maps import filled

SIDE = 128  # of a crop
_SEARCH = 160  # the field's width while the disc is looked for
_CROP_OF_FIELD = 0.225  # the disc is then about half as wide as the crop, in a 45° photograph


@dataclass(frozen=True, eq=False)
class Crop:
    pixels: np.ndarray  # [SIDE, SIDE, 3], uint8
    width: float  # in the pixels of the photograph
    off_centre: float = np.nan  # how far the disc lay from the middle of a whole fundus, in widths of the field


def lit(rgb: np.ndarray) -> np.ndarray:
    """Where the camera's mask lets light through."""
    red = rgb[..., 0]
    return red > max(10, 0.22 * np.percentile(red, 75))


def crop_disc(image: Image.Image) -> Crop:
    """A picture without the camera's round mask is taken to be cropped already."""
    small = np.asarray(_scaled(image, _SEARCH / max(image.size)))
    field = ndimage.binary_opening(lit(small), iterations=2)
    rows, columns = (np.flatnonzero(field.any(axis=axis)) for axis in (1, 0))
    if min(len(rows), len(columns)) > _SEARCH / 4:
        inside = field[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        if not inside[np.ix_([2, -3], [2, -3])].any():  # a round field leaves its corners dark
            scale = max(image.size) / _SEARCH
            width = max(inside.shape) * scale
            centre = np.array([rows[0] + rows[-1], columns[0] + columns[-1]]) / 2 * _SEARCH / max(inside.shape)
            x, y = _find(np.asarray(_scaled(image, _SEARCH / width)), centre)
            side, off_centre = _CROP_OF_FIELD * width, float(np.hypot(*(centre / _SEARCH - [y, x])))
            return Crop(_centred(image, x * width, y * width, side), side, off_centre)
    return Crop(_cut(image, image.width / 2, image.height / 2, min(image.size)), min(image.size))


def crop_unmasked(image: Image.Image) -> Crop:
    """From a whole fundus whose round edge was cut away."""
    width = max(image.size) / 0.8
    x, y = _find(np.asarray(_scaled(image, _SEARCH / width)), np.array(image.size[::-1]) / 2 * _SEARCH / width)
    return Crop(_centred(image, x * width, y * width, _CROP_OF_FIELD * width), _CROP_OF_FIELD * width)


def _scaled(image: Image.Image, factor: float) -> Image.Image:
    return image.resize([max(1, round(side * factor)) for side in image.size], Image.Resampling.BOX)


def _find(rgb: np.ndarray, centre: np.ndarray) -> tuple[float, float]:
    """The disc is the bright spot that thick upright vessels cross. Flashes have no vessels, and the rim of glare is
    no spot. In widths of the field, whose centre is at that row and column."""
    down, across = (np.indices(rgb.shape[:2]) - centre[:, None, None]) / _SEARCH
    field = ndimage.binary_erosion(ndimage.binary_fill_holes(lit(rgb)), iterations=3) & (np.hypot(down, across) < 0.475)
    rgb = filled(rgb, field).astype(np.float32)
    light, green = np.log(rgb[..., 0] + 2 * rgb[..., 1] + 40), np.log(rgb[..., 1] + 15)
    closed = ndimage.grey_closing(light, 5)
    spot = ndimage.gaussian_filter(closed - ndimage.grey_opening(closed, 29), 4)
    upright = ndimage.uniform_filter1d(ndimage.grey_closing(green, (1, 5)) - green, 5, axis=0)
    vessels = ndimage.gaussian_filter(upright, (8, 5))
    level = np.exp(-0.5 * (down / 0.17) ** 2)  # it lies level with the fovea
    y, x = np.unravel_index(np.argmax(spot * vessels * level * field), field.shape)
    return (x + 0.5) / _SEARCH, (y + 0.5) / _SEARCH


def _centred(image: Image.Image, x: float, y: float, side: float) -> np.ndarray:
    """The brightest spot is the cup, off centre. The crop moves to the circle across which light falls most."""
    size, reach = 48, 7
    rgb = _cut(image, x, y, side, size).astype(np.float32)
    light = ndimage.gaussian_filter(ndimage.grey_closing(np.log(2 * rgb[..., 0] + rgb[..., 1] + 40), 5), 1)
    down, across = np.gradient(light)
    angle, radius = np.linspace(0, 2 * np.pi, 32, endpoint=False), np.arange(9, 16)[:, None]
    shift = np.arange(-reach, reach + 1)
    rows = size // 2 + shift[:, None, None, None] + np.rint(1.05 * radius * np.sin(angle)).astype(int)
    columns = size // 2 + shift[None, :, None, None] + np.rint(radius * np.cos(angle)).astype(int)
    fall = -(down[rows, columns] * np.sin(angle) + across[rows, columns] * np.cos(angle))
    edge = ndimage.gaussian_filter((np.sign(fall) * np.sqrt(np.abs(fall))).mean(axis=3).max(axis=2), 1)
    dy, dx = shift[list(np.unravel_index(edge.argmax(), edge.shape))] * side / size
    return _cut(image, x + dx, y + dy, side)


def _cut(image: Image.Image, x: float, y: float, side: float, size: int = SIDE) -> np.ndarray:
    """A square around (x, y). Where it leaves the field, it takes the field's colour: a black edge marks the camera."""
    left, top, side = round(x - side / 2), round(y - side / 2), round(side)
    rgb = np.asarray(image.crop((left, top, left + side, top + side)).resize((size, size), Image.Resampling.BICUBIC))
    field = ndimage.binary_erosion(lit(rgb), iterations=max(1, size // 32), border_value=1)
    if field.all() or not field.any():
        return rgb
    smooth = ndimage.uniform_filter(filled(rgb, field), (size // 8, size // 8, 1))
    return np.where(field[..., None], rgb, smooth)
