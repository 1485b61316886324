"""The loops over pixels and points. Each is kept small, because the first run has to compile it.

Images are flattened and have a border of background, so a neighbour is an offset away. A pixel's
code has a bit for each of its eight neighbours, clockwise from the right. An unsigned index spares
the check for a negative one.
"""

import math

import numpy as np

from retivas.arrays import Array
from retivas.compiled import kernel

_RAY_STEP = 0.5


@kernel
def chamfer(distance: Array, pixels: Array, row: int) -> None:
    """Set the distance to the background, in tenths, at pixels that are listed in order.

    The steps are those of Borgefors's mask of 5 by 5 (1986, doi:10.1016/S0734-189X(86)80047-0).
    """
    for way in (-1, 1):
        down = way * row
        for index in range(len(pixels)):
            at = pixels[index if way < 0 else len(pixels) - 1 - index]
            near, far = at + down, at + 2 * down
            straight = min(distance[np.uintp(at + way)], distance[np.uintp(near)])
            diagonal = min(distance[np.uintp(near - 1)], distance[np.uintp(near + 1)])
            knight = min(
                min(distance[np.uintp(near - 2)], distance[np.uintp(near + 2)]),
                min(distance[np.uintp(far - 1)], distance[np.uintp(far + 1)]),
            )
            most = 65535 if way < 0 else distance[np.uintp(at)]
            distance[np.uintp(at)] = min(min(min(diagonal + 14, knight + 22), most), straight + 10)


@kernel
def survey(distance: Array, pixels: Array, around: Array, codes: Array, is_flank: Array) -> None:
    """Set each pixel's code, and whether the `chamfer` distance has a slope of over a half there.

    It rises by 1 a pixel off the axis of a vessel, and by 0.71 out of a square corner.
    """
    for index in range(len(pixels)):
        pixel, code, highest = pixels[index], 0, 0
        for bit in range(8):
            neighbour = distance[np.uintp(pixel + around[bit])]
            code |= (neighbour > 0) << bit
            highest = max(highest, neighbour - (7 if bit & 1 else 5))
        codes[np.uintp(pixel)], is_flank[index] = code, highest > distance[np.uintp(pixel)]


@kernel
def peel(
    image: Array, codes: Array, pixels: Array, around: Array, sides: Array, removable: Array
) -> int:
    """Clear the listed pixels in turn, while the table allows any for its code.

    Each pass takes only those that are bare on one of the `sides`, which are bits of a code, or all
    if that is 0. The pixels that stay are moved to the front of the list, and counted.
    """
    count, before = len(pixels), -1
    while count != before:
        before = count
        for side in sides:
            for index in range(count):  # The complement marks those that were bare at the start.
                pixels[index] ^= -((codes[np.uintp(pixels[index])] & side) == 0)
            kept = 0
            for index in range(count):
                pixel = max(pixels[index], ~pixels[index])
                if (pixels[index] < 0) & removable[codes[np.uintp(pixel)]]:
                    image[np.uintp(pixel)] = 0
                    for bit in range(8):
                        codes[np.uintp(pixel + around[bit])] &= ~(1 << (bit ^ 4))
                else:
                    pixels[np.uintp(kept)] = pixel
                    kept += 1
            count = kept
    return count


@kernel
def walk(
    codes: Array, origins: Array, around: Array, lowest: Array, paths: Array, stops: Array
) -> int:
    """Follow and use up every link in the codes, setting out from the `origins`. Count the paths.

    A path goes on through pixels whose ninth bit is set. `lowest` gives a code's first link.
    """
    size = count = 0
    for origin in origins:
        while codes[origin] & 255:
            here, goes_on = origin, True
            paths[size] = here
            size += 1
            while goes_on:
                way = lowest[codes[here] & 255]
                codes[here] &= ~(1 << way)
                here += around[way]
                codes[here] &= ~(1 << (way ^ 4))
                paths[size] = here
                size += 1
                goes_on = codes[here] > 256
            stops[count] = size
            count += 1
    return count


@kernel
def cast_rays(mask: Array, full: float, origins: Array, directions: Array, reach: Array) -> None:
    """Replace each limit in `reach` by the distance to the vessel's edge, if that is nearer.

    The distance is the integral of the interpolated mask, which has no bias at any angle.
    A pixel that is all vessel has the value `full`.
    """
    right, bottom, one = mask.shape[1] - 1.0, mask.shape[0] - 1.0, np.uintp(1)
    for ray in range(len(reach)):
        origin, direction, limit = origins[ray], directions[ray], reach[ray]
        total, step, previous = 0.0, 0, 0.0
        while total < limit:
            along = (step + 0.5) * _RAY_STEP
            x, y = origin.real + along * direction.real, origin.imag + along * direction.imag
            value = 0.0
            if (x >= 0) & (x < right) & (y >= 0) & (y < bottom):
                column, row = np.uintp(int(x)), np.uintp(int(y))
                u, v = x - int(x), y - int(y)
                a, b = float(mask[row, column]), float(mask[row, column + one])
                c, d = float(mask[row + one, column]), float(mask[row + one, column + one])
                upper, lower = a + u * (b - a), c + u * (d - c)
                value = (upper + v * (lower - upper)) / full
            meets_another = (step > 2) & (previous < 0.4) & (value > previous)
            if meets_another | ((step > 1) & (value < 0.01)):
                reach[ray] = total
                break
            total += value * _RAY_STEP
            previous = value
            step += 1


@kernel
def whittaker(points: Array, weights: Array, sizes: Array, penalties: Array, work: Array) -> None:
    """Smooth curves in place, with a penalty for each on its squared third differences.

    This solves the banded system by L D L', keeping the three bands of L in (n, 3) `work`.
    """
    first = 0
    for curve in range(len(sizes)):
        size, penalty = sizes[curve], penalties[curve]
        left, top = points[first].real, points[first].imag
        # What the last three columns leave for this row: bands of L D and of L, and solutions.
        e1 = f1 = f2 = g1 = g2 = g3 = a1 = b1 = b2 = c1 = c2 = c3 = 0.0
        x1 = x2 = x3 = y1 = y2 = y3 = 0.0
        # The penalties of the four differences that a point is in.
        p1 = p2 = p3 = 0.0
        for k in range(size):
            i, p0 = np.uintp(first + k), penalty if k < size - 3 else 0.0
            inverse = 1 / (weights[i] + p0 + 9 * (p1 + p2) + p3 - c3 * g3 - b2 * f2 - a1 * e1)
            e, f = -3 * (p0 + p2) - 9 * p1 - b2 * g2 - a1 * f1, 3 * (p0 + p1) - a1 * g1
            a, b, c = e * inverse, f * inverse, -p0 * inverse
            x = (points[i].real - left) * weights[i] - c3 * x3 - b2 * x2 - a1 * x1
            y = (points[i].imag - top) * weights[i] - c3 * y3 - b2 * y2 - a1 * y1
            points[i] = complex(x * inverse, y * inverse)
            work[i, 0], work[i, 1], work[i, 2] = a, b, c
            e1, f1, f2, g1, g2, g3 = e, f, f1, -p0, g1, g2
            a1, b1, b2, c1, c2, c3 = a, b, b1, c, c1, c2
            x1, x2, x3, y1, y2, y3, p1, p2, p3 = x, x1, x2, y, y1, y2, p0, p1, p2
        x1 = x2 = x3 = y1 = y2 = y3 = 0.0
        for k in range(size):
            i = np.uintp(first + size - 1 - k)
            x = points[i].real - work[i, 2] * x3 - work[i, 1] * x2 - work[i, 0] * x1
            y = points[i].imag - work[i, 2] * y3 - work[i, 1] * y2 - work[i, 0] * y1
            points[i] = complex(x + left, y + top)
            x1, x2, x3, y1, y2, y3 = x, x1, x2, y, y1, y2
        first += size


@kernel
def travel(points: Array, sizes: Array, along: Array, shares: Array) -> None:
    """Each point's distance from the start of its curve, and half of the steps on its two sides."""
    first, travelled = 0, 0.0
    for size in sizes:
        start, before = travelled, 0.0
        for index in range(first, first + size):
            i = np.uintp(index)
            way = points[np.uintp(min(index + 1, first + size - 1))] - points[i]
            step = math.sqrt(way.real * way.real + way.imag * way.imag)
            along[i], shares[i] = travelled - start, (before + step) / 2
            travelled, before = travelled + step, step
        first += size


@kernel
def resample(values: Array, along: Array, sizes: Array, counts: Array, out: Array) -> None:
    """Interpolate (k, points) values at so many even steps along each curve."""
    first = done = 0
    for curve in range(len(sizes)):
        at, last = first, first + sizes[curve] - 1
        step = along[last] / (counts[curve] - 1)
        for rank in range(counts[curve]):
            while at < last - 1 and along[np.uintp(at + 1)] <= rank * step:
                at += 1
            i, j = np.uintp(at), np.uintp(at + 1)
            share = min((rank * step - along[i]) / max(along[j] - along[i], 1e-300), 1.0)
            for k in range(len(values)):
                out[k, np.uintp(done + rank)] = values[k, i] + share * (values[k, j] - values[k, i])
        first, done = last + 1, done + counts[curve]


@kernel
def nearest(
    points: Array, origin: complex, zoom: float, height: int, width: int, out: Array
) -> None:
    """The flat index of the pixel nearest to each point, in an image at some place and scale."""
    for i in range(len(points)):
        x, y = (points[i].real - origin.real) * zoom, (points[i].imag - origin.imag) * zoom
        row, column = min(max(0.0, np.rint(y)), height - 1), min(max(0.0, np.rint(x)), width - 1)
        out[i] = int(row * width + column)


@kernel
def corners(points: Array, mileage: Array, reach: Array, out: Array) -> None:
    """The cosine and the sine of the turn between the chords behind and ahead, times their lengths.

    Each chord spans `reach` of `mileage`. A point whose `reach` is 0 does not turn.
    """
    one, last = np.uintp(1), np.uintp(len(points) - 2)
    back = ahead = np.uintp(0)
    for i in range(len(points)):
        out[0, i], out[1, i] = 1, 0
        if reach[i] > 0:
            start, stop = mileage[i] - reach[i], mileage[i] + reach[i]
            while back < last and mileage[back + one] <= start:
                back += one
            while ahead < last and mileage[ahead + one] < stop:
                ahead += one
            u = (start - mileage[back]) / (mileage[back + one] - mileage[back] + 1e-12)
            v = (stop - mileage[ahead]) / (mileage[ahead + one] - mileage[ahead] + 1e-12)
            behind, step = points[i] - points[back], points[back + one] - points[back]
            x, y = behind.real - u * step.real, behind.imag - u * step.imag
            onward, step = points[ahead] - points[i], points[ahead + one] - points[ahead]
            p, q = onward.real + v * step.real, onward.imag + v * step.imag
            out[0, i], out[1, i] = p * x + q * y, q * x - p * y


@kernel
def inflections(turns: Array, sizes: Array, least: float, out: Array) -> int:
    """List each curve's ends, and where it starts to turn back by over `least`. Count them."""
    first = count = 0
    for size in sizes:
        out[count], count = first, count + 1
        sense, low, high, angle, lowest, highest = 0, first, first, 0.0, 0.0, 0.0
        for point in range(first + 1, first + size):
            angle += turns[point]
            if angle < lowest:
                low, lowest = point, angle
            if angle > highest:
                high, highest = point, angle
            if sense <= 0 and angle - lowest > least:
                out[count], count = low, count + (sense != 0)
                sense, high, highest = 1, point, angle
            elif sense >= 0 and highest - angle > least:
                out[count], count = high, count + (sense != 0)
                sense, low, lowest = -1, point, angle
        first += size
        out[count], count = first - 1, count + 1
    return count
