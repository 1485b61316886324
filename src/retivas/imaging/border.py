"""The iterative border extension of Soares and Cesar, section 1.3.1."""

import cv2
import numpy as np

from retivas.arrays import Array, Floats, Mask
from retivas.compiled import kernel

_OUTSIDE, _INSIDE, _TAKEN = 0, 1, 2  # The last is for pixels that are joining, and for the frame.
_SIDES = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def extend_border(image: Floats, region: Mask, steps: int | None = None) -> Floats:
    """Grow the region outwards, so that filters meet no edge at the camera's aperture.

    At each step, every pixel that shares a side with the region joins it, and takes the mean of
    its eight neighbours that were inside. By default the region grows until it fills the image;
    pixels not reached in `steps` are zero.
    """
    height, width = region.shape
    grown = np.zeros((height + 2, width + 2), np.float32)
    np.copyto(grown[1:-1, 1:-1], image, where=region)
    state = cv2.copyMakeBorder(
        region.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(_TAKEN,)
    )
    is_beside = cv2.dilate((state == _INSIDE).view(np.uint8), _SIDES) > state
    steps = height + width if steps is None else steps
    _grow(grown.ravel(), state.ravel(), np.flatnonzero(is_beside), width + 2, steps)
    return grown[1:-1, 1:-1]


@kernel
def _grow(image: Floats, state: Array, beside: Array, width: int, steps: int) -> None:
    """Breadth first, from the pixels that are beside the region."""
    queue, start, stop = np.empty(len(image), np.uint32), 0, len(beside)
    for index, pixel in enumerate(beside):
        queue[index], state[pixel] = pixel, _TAKEN
    for _ in range(steps):
        end, means = stop, np.empty(stop - start, np.float32)
        for index in range(start, stop):
            pixel, total, count = np.int64(queue[index]), np.float32(0), 0
            for down in range(-1, 2):
                for across in range(-1, 2):
                    neighbour = np.uint64(pixel + down * width + across)
                    total += image[neighbour]  # It is still zero unless it is inside.
                    count += state[neighbour] == _INSIDE
            means[index - start] = total / np.float32(count)
        for index in range(start, stop):
            pixel = np.int64(queue[index])
            image[pixel], state[pixel] = means[index - start], _INSIDE
            for side in (pixel - width, pixel - 1, pixel + 1, pixel + width):
                if state[np.uint64(side)] == _OUTSIDE:
                    queue[end], state[np.uint64(side)] = side, _TAKEN
                    end += 1
        start, stop = stop, end
