"""Lets numba's CUDA simulator run the GPU's source. It lacks CUDA's rounded arithmetic."""

import operator
import warnings

from numba.cuda import libdevice

warnings.simplefilter("ignore", RuntimeWarning)  # the hash overflows on purpose
for letter in "fd":
    for name, operation in ("add", operator.add), ("mul", operator.mul), ("div", operator.truediv):
        setattr(libdevice, f"{letter}{name}_rn", operation)
