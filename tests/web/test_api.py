import io
import json
import re

import pytest
from PIL import Image

from scenecap.vision.backbone import OnnxBackbone
from scenecap.web.question import LONGEST_NOUN, Question


def upload(client, data, name="photo.jpg", **query):
    return client.post("/v1/photos", params={"n": 1} | query, files={"photo": (name, data)})


@pytest.fixture(scope="module")
def address(client, coffee):
    return upload(client, coffee.read_bytes(), "coffee.jpg").headers["location"]


def test_an_upload_gives_the_same_record_as_python(client, captioner, coffee, encode):
    large = encode(Image.open(coffee).resize((3000, 2000)), "JPEG")
    response = upload(client, large, "café <1>.jpg", n=2)
    assert response.status_code == 201
    assert response.json() == captioner.caption(large, 2).to_dict() | {"path": "café <1>.jpg"}
    assert (
        Image.open(io.BytesIO(client.get(f"{response.headers['location']}/preview").content)).width
        < 3000
    )


@pytest.mark.parametrize(
    ("query", "options"),
    [
        (
            {"region": ["322,65,425,325", "170,18,412,305"]},
            {"regions": [(322, 65, 425, 325), (170, 18, 412, 305)]},
        ),
        ({"about": ["cup", "zebra"]}, None),
        ({"caution": 0.7}, None),
        ({"prefix": " ohwx & 🐕, "}, None),
        ({"top_k": 5, "temperature": 1.5, "seed": 3}, None),
    ],
)
def test_further_questions_need_no_detector(
    client, captioner, coffee, address, monkeypatch, query, options
):
    expected = captioner.caption(coffee, 2, **(options or query)).to_dict()
    monkeypatch.delattr(OnnxBackbone, "__call__")
    assert client.get(address, params={"n": 2} | query).json() == expected | {"path": "coffee.jpg"}


def test_a_given_caption_is_grounded_as_in_python(client, captioner, coffee, address):
    text = "A cup, a spoon and a parrot."
    expected = captioner.ground(coffee, text).to_dict() | {"path": "coffee.jpg"}
    (parrot,) = expected["captions"][0]["unsupported"]
    assert parrot == {"word": "parrot", "span": [21, 27], "kind": "thing"}
    assert client.get(address, params={"text": text}).json() == expected
    sent = {"photo": ("coffee.jpg", coffee.read_bytes())}
    assert client.post("/v1/photos", params={"text": text}, files=sent).json() == expected
    assert client.get(f"{address}/drawing", params={"text": text}).content.startswith(b"\x89PNG")


def test_the_last_answer_is_drawn_without_asking_the_model_again(
    client, captioner, address, monkeypatch
):
    client.get(address, params={"n": 2}).raise_for_status()
    monkeypatch.setattr(captioner, "caption", None)
    assert client.get(f"{address}/drawing", params={"n": 2}).content.startswith(b"\x89PNG")


def test_notices_come_with_the_upload_that_they_are_about(client, coffee, encode):
    frame = Image.open(coffee)
    film = upload(client, encode(frame, "GIF", append_images=[frame.rotate(180)]), "é.gif")
    still = upload(client, coffee.read_bytes())
    assert [json.loads(one.headers["scenecap-notices"]) for one in (film, still)] == [
        ["é.gif: has several frames; describing the first"],
        [],
    ]


def test_a_noun_may_be_as_long_as_the_page_is_told():
    assert Question(about=["x" * LONGEST_NOUN]).about
    with pytest.raises(ValueError, match="is not a noun"):
        Question(about=["x" * (LONGEST_NOUN + 1)])


def test_an_absent_noun_is_an_answer(client, address):
    record = client.get(address, params={"about": "zebra"}).raise_for_status().json()
    assert (record["captions"], record["not_found"]) == ([], ["zebra"])


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("n=0", "n: "),
        ("n=21", "n: .* 20"),
        ("caution=nan", "caution: "),
        ("region=1,2,3", "region: .*not four numbers"),
        ("region=9,9,1,1", "region: .*inverted"),
        ("region=0,0,700,100", "coffee.jpg: .*outside the 600 × 400 photo"),
        ("&".join(["region=0,0,9,9"] * 9), "region: .*at most 8"),
        ("about=123", "about: '123' is not a noun"),
        ("detail=true", "detail needs the default model"),
        ("text=+", "text: .*empty"),
        pytest.param(f"text={'é' * 2001}", "text: .*2000", id="long text"),
        pytest.param(f"prefix={'a' * 501}", "prefix: .*500", id="long prefix"),
        ("text=A+cup.&about=cup", "text: .*about would do nothing"),
        ("path=coffee.jpg", "path: "),
    ],
)
def test_a_wrong_parameter_is_named(client, address, query, said):
    response = client.get(f"{address}?{query}")
    assert response.status_code == 422
    assert re.match(said, response.json()["error"])


@pytest.mark.parametrize(
    ("length", "cause"), [(0, "empty"), (2, "not an image"), (9000, "cut off")]
)
def test_a_bad_file_is_named_with_its_cause(client, coffee, length, cause):
    response = upload(client, coffee.read_bytes()[:length], "bad.jpg")
    assert response.status_code == 422
    assert re.match(f"bad.jpg: .*{cause}", response.json()["error"])


def test_only_uploads_are_taken(client, coffee):
    for text in (str(coffee), str(client.base_url.join("/static/examples/coffee.jpg"))):
        for body in ("data", "json"):
            response = client.post("/v1/photos", **{body: {"photo": text}})
            assert response.status_code == 422
            assert "not a path or URL" in response.json()["error"]


def test_a_parameter_in_the_form_is_not_silently_ignored(client, coffee):
    response = client.post("/v1/photos", data={"n": 1}, files={"photo": coffee.read_bytes()})
    assert response.status_code == 422
    assert "query" in response.json()["error"]


def test_a_broken_form_is_refused(client):
    kind = {"content-type": "multipart/form-data; boundary=b"}
    response = client.post("/v1/photos", content=b"no form", headers=kind)
    assert response.status_code == 400
    assert response.json()["error"]


def test_openapi_describes_the_versioned_routes_and_the_record(client, address):
    document = client.get("/openapi.json").json()
    assert set(document["paths"]) == {
        "/v1/health",
        "/v1/photos",
        "/v1/photos/{id}",
        "/v1/photos/{id}/drawing",
        "/v1/photos/{id}/preview",
    }
    record = client.get(address, params={"n": 1}).json()
    assert set(document["components"]["schemas"]["Result"]["properties"]) == set(record)
    for schema in document["components"]["schemas"].values():
        assert all(field.get("description") for field in schema["properties"].values()), schema
