import pytest
import torch

from icer_core import DeviceError
from icer_core.devices import check_usable, explain_out_of_memory


def test_a_device_that_is_listed_but_cannot_compute_is_refused():
    check_usable(torch.device("cpu"))
    with pytest.raises(DeviceError, match="cannot compute on meta"):
        check_usable(torch.device("meta"))


def test_only_errors_about_memory_are_explained_as_such():
    def fail(text):
        with explain_out_of_memory(torch.device("cuda")):
            raise RuntimeError(text)

    with pytest.raises(DeviceError, match="ran out of memory"):
        fail("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")
    with pytest.raises(RuntimeError, match="INVALID_VALUE"):
        fail("CUDA error: CUBLAS_STATUS_INVALID_VALUE")
