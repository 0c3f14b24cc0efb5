"""Small camera RAW files, laid out as DNG: a preview first, and the sensor's data below it."""

import io
import struct

import numpy as np

_BYTES, _TEXT, _SHORT, _LONG = 1, 2, 3, 4


def _directory(file, tags):
    """Append a TIFF directory, and return where it starts."""
    entries = b""
    for tag, (kind, value) in sorted(tags.items()):
        code = {_SHORT: "H", _LONG: "L"}.get(kind)
        data = struct.pack(f"<{len(value)}{code}", *value) if code else value
        if len(data) > 4:
            data = struct.pack("<L", _block(file, data))
        entries += struct.pack("<HHL4s", tag, kind, len(value), data)
    return _block(file, struct.pack("<H", len(tags)) + entries + bytes(4))


def _block(file, data):
    start = file.tell()
    file.write(data + bytes(len(data) % 2))
    return start


def _picture(file, size, data):
    layout = {256: size[0], 257: size[1], 273: _block(file, data), 278: size[1], 279: len(data)}
    return {tag: (_LONG, [value]) for tag, value in layout.items()}


def write_raw(path, preview=None, orientation=1, taken=None):
    """The sensor, of 128 × 64 pixels, saw light in its left half. `preview` is a PIL image."""
    file = io.BytesIO()
    file.write(bytes(8))
    sensor = np.zeros((64, 128), "<u2")
    sensor[:, :64] = 40_000
    raw = _picture(file, (128, 64), sensor.tobytes()) | {254: (_LONG, [0]), 258: (_SHORT, [16])}
    raw |= {259: (_SHORT, [1]), 262: (_SHORT, [32803]), 277: (_SHORT, [1])}
    raw |= {33421: (_SHORT, [2, 2]), 33422: (_BYTES, b"\0\1\1\2")}
    if preview:
        preview.save(jpeg := io.BytesIO(), "JPEG")
        first = _picture(file, preview.size, jpeg.getvalue())
        first |= {259: (_SHORT, [7]), 262: (_SHORT, [6])}
    else:
        first = _picture(file, (16, 8), bytes(16 * 8 * 3)) | {
            259: (_SHORT, [1]),
            262: (_SHORT, [2]),
        }
    first |= {254: (_LONG, [1]), 258: (_SHORT, [8, 8, 8]), 277: (_SHORT, [3])}
    first |= {271: (_TEXT, b"Maker\0"), 272: (_TEXT, b"Model\0"), 274: (_SHORT, [orientation])}
    first |= {330: (_LONG, [_directory(file, raw)]), 50706: (_BYTES, b"\1\4\0\0")}
    if taken:
        first[34665] = _LONG, [_directory(file, {36867: (_TEXT, f"{taken}\0".encode())})]
    start = _directory(file, first)
    path.write_bytes(b"II*\0" + struct.pack("<L", start) + file.getvalue()[8:])
    return path
