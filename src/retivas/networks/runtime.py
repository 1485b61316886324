"""Running a network with ONNX Runtime. Nothing else imports that library."""

import os
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from retivas.arrays import Floats
from retivas.errors import InputError, UsageError
from retivas.threads import thread_count

NETWORK = "network.onnx"
INTEGER_NETWORK = "integer.onnx"
"""Members of a model file: a network, and an 8-bit one that does the same job faster on a CPU."""
MIRRORS = ((1, 1), (-1, -1), (1, -1), (-1, 1))
"""The four flips, as steps along y and x."""
_NO_CUDA = (
    "CUDA could not be started: install the NVIDIA driver, and the CUDA and cuDNN libraries that "
    "onnxruntime-gpu needs, or use the device cpu"
)


def run(network: bytes, planes: Floats, device: str = "cpu", flips: int = 1) -> Floats:
    """(height, width) logits for (channels, height, width) input, averaged over 1 to 4 flips."""
    results = [outputs[0] for outputs in run_flipped(network, planes, flips, device)]
    return results[0] if flips == 1 else np.asarray(np.mean(results, axis=0))


def run_flipped(
    network: bytes, planes: Floats, flips: int, device: str, multiple: int = 16
) -> list[Floats]:
    """(outputs, height, width) for each of the first of `MIRRORS`, flipped back.

    The input is padded to sides that are multiples of `multiple`, as the network needs.
    """
    channels, height, width = planes.shape
    shape = 1, channels, height + -height % multiple, width + -width % multiple
    padded, results = np.zeros(shape, np.float32), []
    for y, x in MIRRORS[:flips]:
        padded[0, :, :height, :width] = planes[:, ::y, ::x]
        (outputs,) = session(network, device, thread_count()).run(None, {"planes": padded})
        results.append(outputs[0, :, :height, :width][:, ::y, ::x])
    return results


def logistic(logits: Floats) -> Floats:
    """Probabilities from log odds."""
    odds = np.negative(logits, dtype=np.float32, order="C")
    if odds.size:
        cv2.exp(np.minimum(odds, 80, out=odds).reshape(1, -1), odds.reshape(1, -1))
    odds += 1
    return np.asarray(np.divide(1, odds, out=odds))


def library() -> Any:
    """ONNX Runtime, whose official builds report usage over the network unless told not to."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


@lru_cache(maxsize=8)
def session(network: bytes, device: str, threads: int) -> Any:
    """A session that any thread may use."""
    onnxruntime = library()
    provider = "CUDAExecutionProvider" if device == "cuda" else "CPUExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise UsageError("this ONNX Runtime has no CUDA: install onnxruntime-gpu in its place")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Otherwise idle threads go on spinning, and slow whatever the caller does next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Otherwise a block of memory is planned and kept for every size of picture met.
    options.enable_mem_pattern = False
    try:
        started = onnxruntime.InferenceSession(
            network, options, providers=[provider], enable_fallback=False
        )
    except Exception as error:  # Its errors share no narrower class.
        if device == "cuda":
            raise UsageError(f"{_NO_CUDA} ({error})") from error
        raise InputError(f"the network is damaged ({error})") from error
    # A provider whose libraries cannot be loaded is dropped with only a line in the log.
    if provider not in started.get_providers():
        raise UsageError(_NO_CUDA)
    return started
