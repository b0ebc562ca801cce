import numpy as np
import pytest

from knucklebones_env.networks.ops import NumpyOps


@pytest.mark.parametrize("width", [1, 15, 16, 50])
def test_a_layer_matches_numpy_and_is_the_same_in_any_batch(width):
    rng = np.random.default_rng(0)
    x, weight, bias = (rng.random(s, np.float32) for s in ((20, 43), (43, width), width))
    ops = NumpyOps({"layer.weight": weight, "layer.bias": bias})
    whole = ops.linear(x, "layer", width)
    np.testing.assert_allclose(whole, x @ weight + bias, rtol=1e-5)
    for count in range(14):
        np.testing.assert_array_equal(
            ops.linear(x[3 : 3 + count], "layer", width), whole[3:][:count]
        )
