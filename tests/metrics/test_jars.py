"""The jars' protocols, against a stand-in for `java`. The benchmark runs the real METEOR."""

import sys

import pytest

from scenecap.metrics.jars import ScorerUnavailableError, meteor, spice

SPICE = """
items = json.load(open(sys.argv[sys.argv.index("-out") - 1]))
scores = [{"image_id": i["image_id"], "scores": {"All": {"f": len(i["test"]) / 10}}} for i in items]
json.dump(scores[::-1], open(sys.argv[sys.argv.index("-out") + 1], "w"))
"""
# Two of four content words match exactly, in one chunk: P = R = fragmentation = 1/2.
METEOR = """
for line in sys.stdin:
    print("4 4 0 0 2 2" + " 0" * 14 + " 1 2 2" if line.startswith("SCORE") else {}, flush=True)
"""


@pytest.fixture
def java(tmp_path, monkeypatch):
    library = tmp_path / "pycocoevalcap" / "spice" / "lib"
    library.mkdir(parents=True)
    (tmp_path / "pycocoevalcap" / "meteor").mkdir()
    (tmp_path / "pycocoevalcap" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(program, corenlp=True):
        (tmp_path / "java").write_text(f"#!{sys.executable}\nimport json, sys\n{program}")
        (tmp_path / "java").chmod(0o755)
        for name in ("3.6.0", "3.6.0-models") if corenlp else ():
            (library / f"stanford-corenlp-{name}.jar").touch()

    return install


def test_meteor_is_checked_against_the_jar(java):
    expected = 0.5 * (1 - 0.6 * 0.5**0.2)
    java(METEOR.format(expected))
    assert meteor(["a"], [["b"]]) == pytest.approx(100 * expected)
    java(METEOR.format(0.3))
    with pytest.raises(ScorerUnavailableError, match="does not score as"):
        meteor(["a"], [["b"]])


def test_spice_is_the_mean_over_photos(java):
    java(SPICE)
    assert spice(["A.", "dog"], [["x"], ["y"]]) == pytest.approx(20)


def test_what_is_missing_is_named(java):
    with pytest.raises(ScorerUnavailableError, match="Java runtime"):
        meteor(["a"], [["b"]])
    java("", corenlp=False)
    with pytest.raises(ScorerUnavailableError, match="get_stanford_models"):
        spice(["a"], [["b"]])


@pytest.mark.parametrize("metric", [meteor, spice])
def test_a_crash_is_reported_with_its_cause(java, metric):
    java("sys.exit('out of memory')")
    with pytest.raises(ScorerUnavailableError, match="out of memory"):
        metric(["a", "b"], [["b"], ["c"]])
