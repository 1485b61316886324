import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from retivas.papers.features.fourier import inverse_fft, plan_for
from retivas.papers.lanes import (
    HALF,
    WIDE,
    aligned_zeros,
    halves,
    if_greater,
    joined,
    load,
    maximum,
    store,
    transpose,
)

RANDOM = np.random.default_rng(0)


def test_lanes_compute_as_arrays_do():
    @numba.njit
    def compute(given, out):
        a, b = load(given, 1, WIDE), load(given, 20, WIDE)
        first, second = halves(a)
        store(out, 0, 2 * a - b * b + 0.5)
        store(out, WIDE, maximum(a, b))
        store(out, 2 * WIDE, if_greater(a, b, 3, b))
        store(out, 3 * WIDE, joined(second, first))

    given, out = RANDOM.standard_normal(40, np.float32), aligned_zeros(4, WIDE)
    a, b = given[1:17], given[20:36]
    compute(given, out)
    expected = 2 * a - b * b + 0.5, np.maximum(a, b), np.where(a > b, 3, b), np.roll(a, HALF)
    assert_allclose(out, expected, atol=1e-5)
    assert out.ctypes.data % 64 == 0


def test_a_square_is_transposed_and_its_neighbour_left():
    given = RANDOM.standard_normal((HALF, WIDE), np.float32)
    expected = np.hstack([given[:, :HALF], given[:, HALF:].T])
    numba.njit(lambda squares: transpose(squares, HALF))(given)
    assert_array_equal(given, expected)


@pytest.mark.parametrize("array", [np.zeros(64), np.zeros(64, np.float32)[::2]])
def test_other_arrays_are_refused(array):
    with pytest.raises(TypeError, match="contiguous arrays of float32"):
        numba.njit(lambda given: store(given, 0, load(given, WIDE, WIDE)))(array)


@pytest.mark.parametrize("points", [2, 3, 4, 5, 8, 10, 90, 256, 250, 432, 480])
def test_the_inverse_fft_is_numpys(points):
    plan, line = plan_for(points), RANDOM.standard_normal((points + 1, WIDE), np.float32)
    given = line.copy()
    inverse_fft(line, WIDE, plan.radices, plan.roots)
    before, after = (lanes[1:, :HALF] + 1j * lanes[1:, HALF:] for lanes in (given, line))
    assert_allclose(after[plan.places], np.fft.ifft(before, axis=0, norm="forward"), atol=1e-4)
    assert_array_equal(line[0], given[0])
