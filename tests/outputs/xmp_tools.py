"""Write an XMP sidecar, and read it as ExifTool, Exiv2 and Immich do."""

import json
import shutil
import subprocess

import pytest

from scenecap.outputs.xmp import XmpSidecars

needs_tools = pytest.mark.skipif(
    not (shutil.which("exiftool") and shutil.which("exiv2")), reason="needs ExifTool and Exiv2"
)
CAPTION = "Dogs and a ball."
FACE = (
    "-RegionInfo={AppliedToDimensions={W=200,H=100,Unit=pixel},"
    "RegionList=[{Name=Ann,Type=Face,Area={X=0.5,Y=0.5,W=0.1,H=0.1,Unit=normalized}}]}"
)


def exiftool(*arguments):
    done = subprocess.run(["exiftool", *map(str, arguments)], capture_output=True, check=True)
    return done.stdout


def read(*files):
    found = json.loads(exiftool("-json", "-struct", "-validate", "-warning", "-XMP:all", *files))
    assert not [tags["Warning"] for tags in found if "Warning" in tags]
    return found if len(files) > 1 else found[0]


def tag(file, *tags):
    exiftool("-overwrite_original", "-m", *tags, file)


def exiv2(file):
    """What digiKam and darktable are given, with the IPTC and EXIF that Exiv2 derives from it."""
    done = subprocess.run(["exiv2", "-PEIXkv", file], capture_output=True, check=True, text=True)
    assert not done.stderr
    return dict((*line.split(None, 1), "")[:2] for line in done.stdout.splitlines())


def in_immich(photo, sidecar):
    """The description, tags and faces that it takes from the sidecar laid over the photo."""
    inside, beside = json.loads(exiftool("-json", "-struct", photo, sidecar))
    tags = inside | beside
    words = tags.get("TagsList") or tags.get("HierarchicalSubject") or tags.get("Keywords")
    faces = [face.get("Name") for face in tags.get("RegionInfo", {}).get("RegionList", ())]
    description = tags.get("ImageDescription") or tags.get("Description")
    return description, [word.replace("/", "|") for word in words], faces


def write(result, existing="skip", lightroom=False):
    sidecars = XmpSidecars([result.path], existing, lightroom)
    sidecars.add(result, None)
    return sidecars.files[result.path]


def names(tags):
    return [region["Name"] for region in tags["ImageRegion"]]


def faces(tags):
    return [face.get("Name") for face in tags["RegionInfo"]["RegionList"]]
