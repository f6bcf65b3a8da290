"""Drives GStreamer: whole pipelines with gst-launch, and running ones through its C interface."""

import ctypes
import os
import subprocess
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from functools import cache

import numpy as np

from helpers import BUILD

PLUGIN = BUILD / "gstreamer/libgstpixlane.so"
# A warning from GLib is a fault in the element. The registry is kept, since making it takes seconds.
VARIABLES = {
    "GST_PLUGIN_PATH": str(PLUGIN.parent),
    "GST_REGISTRY": str(BUILD / "gstreamer.registry"),
    "G_DEBUG": "fatal-criticals",
}
PATIENCE = 300 * 10**9


def launch(description, *, status=0, options=(), variables=()):
    """What gst-launch prints. A description's quotes are GStreamer's."""
    line = ["gst-launch-1.0", *options, *description.split(" ")]
    result = subprocess.run(
        line, env=os.environ | VARIABLES | dict(variables), capture_output=True, text=True, timeout=PATIENCE / 10**9
    )
    assert (result.returncode != 0) == (status != 0), result.stdout + result.stderr
    assert result.returncode >= 0
    return result.stdout + result.stderr


@cache
def _library():
    os.environ.update(VARIABLES)
    library = ctypes.CDLL("libgstapp-1.0.so.0")
    library.gst_init(None, None)
    return library


def call(name, result, *arguments):
    function = getattr(_library(), f"gst_{name}")
    function.restype = result
    converted = [c_char_p(each.encode()) if isinstance(each, str) else each for each in arguments]
    value = function(*converted)
    return c_void_p(value) if result is c_void_p else value


class Running:
    """appsrc ! pixlane ! appsink, with a frame in flight at a time."""

    def __init__(self, properties, caps):
        sink = "appsink name=sink sync=false async=false"
        text = f"appsrc name=source format=time ! pixlane name=filter {properties} ! {sink}"
        self.bin = call("parse_launch", c_void_p, text, None)
        self.source, self.filter, self.sink = (
            call("bin_get_by_name", c_void_p, self.bin, name) for name in ("source", "filter", "sink")
        )
        self.set_caps(caps)
        call("element_set_state", c_int, self.bin, 4)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        call("element_set_state", c_int, self.bin, 1)

    def set_caps(self, caps):
        call("util_set_object_arg", None, self.source, "caps", f"{caps},framerate=25/1")

    def set_params(self, text):
        call("util_set_object_arg", None, self.filter, "params", text)

    def flush(self):
        assert call("element_send_event", c_int, self.source, call("event_new_flush_start", c_void_p))
        assert call("element_send_event", c_int, self.source, call("event_new_flush_stop", c_void_p, 1))

    def send(self, data, layout=None):
        """`layout` is a GstVideoMeta's format, width, height, offsets and strides."""
        data = np.ascontiguousarray(data).tobytes()
        buffer = call("buffer_new_memdup", c_void_p, data, c_size_t(len(data)))
        if layout:
            name, width, height, offsets, strides = layout
            video = ctypes.CDLL("libgstvideo-1.0.so.0")
            kind = video.gst_video_format_from_string(name.encode())
            video.gst_buffer_add_video_meta_full(
                buffer, 0, kind, width, height, len(offsets), (c_size_t * 4)(*offsets), (c_int * 4)(*strides)
            )
        assert call("app_src_push_buffer", c_int, self.source, buffer) == 0

    def __call__(self, data, layout=None):
        """The bytes that come out for a frame."""
        self.send(data, layout)
        sample = call("app_sink_try_pull_sample", c_void_p, self.sink, c_uint64(PATIENCE))
        assert sample.value
        buffer = call("sample_get_buffer", c_void_p, sample)
        result = np.empty(call("buffer_get_size", c_size_t, buffer), "uint8")
        call("buffer_extract", c_size_t, buffer, c_size_t(0), c_void_p(result.ctypes.data), c_size_t(result.size))
        self.caps = call("caps_to_string", c_char_p, call("sample_get_caps", c_void_p, sample)).decode()
        call("mini_object_unref", None, sample)
        return result

    def complaint(self):
        """The next error or warning on the bus, as text."""
        errors_and_warnings = 2 | 4
        bus = call("element_get_bus", c_void_p, self.bin)
        message = call("bus_timed_pop_filtered", c_void_p, bus, c_int64(PATIENCE), errors_and_warnings)
        assert message.value
        error = ctypes.POINTER(c_char_p)()
        fields = call("message_get_structure", c_void_p, message)
        is_error = call("structure_has_name", c_int, fields, "GstMessageError")
        call("message_parse_error" if is_error else "message_parse_warning", None, message, ctypes.byref(error), None)
        # A GError is two ints, and then its message.
        return error[1].decode()
