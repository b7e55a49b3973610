"""The same values, laid out in memory in every way that NumPy allows."""

import numpy as np
import pytest


def _read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


def _misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


_LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "every_other": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "other_byte_order": lambda array: array.astype(array.dtype.newbyteorder()),
    "read_only": _read_only,
    "misaligned": _misaligned,
}
each_layout = pytest.mark.parametrize("lay_out", _LAYOUTS.values(), ids=list(_LAYOUTS))
