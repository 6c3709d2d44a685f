import numpy as np
import pytest
import scipy.fft

from lfjax.ops.dct import dct_matrix


@pytest.mark.parametrize("size", [4, 8])
def test_it_is_scipys_orthonormal_dct(size):
    expected = scipy.fft.dct(np.eye(size), axis=0, norm="ortho")
    np.testing.assert_allclose(dct_matrix(size), expected, atol=1e-6)
