"""Turns frames into a GIF."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from PIL import Image

from mdpkit import progress
from mdpkit.formats.files import FilePath
from mdpkit.kernels.table import Array
from mdpkit.render.figures.drawing.pen import Pen
from mdpkit.render.figures.files import check_file, write_picture

UNSEEN = 255  # marks a colour that has not been matched to the palette yet
LAST_SECONDS = 2.5  # the end stays in view before the animation starts again


class Frame(NamedTuple):
    """What the pen has just drawn, or else some ready-made `pixels`."""

    caption: str
    seconds: float
    pixels: Array | None = None


@dataclass(frozen=True, repr=False)
class Animation:
    """A GIF, which plays in a notebook."""

    gif: bytes
    captions: list[str]  # of the frames

    def save(self, file: FilePath) -> None:
        check_file(file, "episode")
        write_picture(file, self.gif)

    def _repr_html_(self) -> str:
        return f'<img src="data:image/gif;base64,{b64encode(self.gif).decode()}" alt="An animation">'

    def __repr__(self) -> str:
        return f"<Animation: {len(self.captions)} frames>"


def animate(frames: Iterable[Frame], pen: Pen, title: str | None) -> Animation:
    """The figure is laid out for the first frame and then does not move."""
    images: list[Image.Image] = []
    figure, captions, seconds = pen.ax.figure.figure, [], []
    for caption, duration, pixels in frames:
        progress.report(f"frame {len(images) + 1}")
        if pixels is not None:
            _show(pen, pixels)
        pen.title(caption if title is None else f"{title}: {caption}")
        images.append(_render(figure))
        captions.append(caption)
        seconds.append(duration)
        if pen.owns_figure:
            figure.set_layout_engine("none")
    return Animation(_gif(images, [*seconds[:-1], LAST_SECONDS]), captions)


def _show(pen: Pen, pixels: Array) -> None:
    if pen.ax.images:
        pen.ax.images[0].set_data(pixels)
    else:
        pen.resize(*(np.array(pixels.shape[1::-1]) / pen.ax.figure.dpi + (0.1, 0.4)))
        pen.ax.imshow(pixels, interpolation="nearest")
        pen.ax.set_axis_off()


def _render(figure: Figure) -> Image.Image:
    width, height = map(int, figure.bbox.size)
    renderer: Any = RendererAgg(width, height, figure.dpi)  # type: ignore[no-untyped-call]
    figure.draw(renderer)
    return Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB")


def _gif(images: list[Image.Image], seconds: list[float]) -> bytes:
    """All frames share one palette, so that a colour means the same in each."""
    sample = np.vstack([np.asarray(image) for image in (*images[:: 1 + len(images) // 4], images[-1])])
    colours = Image.fromarray(sample[::2]).quantize(UNSEEN - 1, Image.Quantize.MAXCOVERAGE).getpalette() or []
    palette = np.array([255, 255, 255, *colours]).reshape(-1, 3)[:UNSEEN]  # Pillow 10 pads its colours to 256
    nearest = np.full(2**24, UNSEEN, np.uint8)  # Pillow's own look-up is coarse, and turns white grey
    frames, content = [], BytesIO()
    for image in images:
        pixels = np.asarray(image.convert("RGBX")).view("<u4")[..., 0] & 0xFFFFFF
        new = np.unique(pixels[nearest[pixels] == UNSEEN])
        channels = new[:, None] >> (0, 8, 16) & 0xFF
        nearest[new] = ((palette**2).sum(axis=1) - 2 * channels @ palette.T).argmin(axis=1)
        frames.append(Image.fromarray(nearest[pixels]))
        frames[-1].putpalette(palette.astype(np.uint8).tobytes())
    durations = [1000 * each for each in seconds]
    frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0, optimize=False)
    return content.getvalue()
