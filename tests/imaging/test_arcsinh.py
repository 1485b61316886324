import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from retivas.imaging.arcsinh import arcsinh


@given(arrays(np.float32, array_shapes(min_side=0), elements=st.floats(-1e6, 1e6, width=32)))
def test_it_agrees_with_numpy(values):
    np.testing.assert_allclose(arcsinh(values.copy()), np.arcsinh(values), rtol=1e-6, atol=3e-7)


def test_a_large_strided_array_is_done_whole():
    values = np.random.default_rng(0).normal(0, 5, (300, 500)).astype(np.float32)
    expected = np.arcsinh(values)[:, ::-2]
    np.testing.assert_allclose(arcsinh(values[:, ::-2]), expected, atol=1e-6)
