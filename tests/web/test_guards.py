import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from PIL import Image

from scenecap import Captioner

FORM = {"content-type": "multipart/form-data; boundary=b"}
OPENING = b'--b\r\nContent-Disposition: form-data; name="photo"; filename="a.jpg"\r\n\r\n'


def upload(client, data):
    return client.post("/v1/photos?n=1", files={"photo": ("a.jpg", data)})


def refused(response):
    return response.status_code, response.json()["error"]


def start_upload(client, length):
    """A connection that declares this many bytes and sends hardly any."""
    connection = socket.create_connection((client.base_url.host, client.base_url.port), timeout=60)
    head = (
        "POST /v1/photos HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
        f"Content-Type: {FORM['content-type']}\r\nContent-Length: {length}\r\n\r\n"
    )
    connection.sendall(head.encode() + OPENING)
    return connection


def wait_until_queued(client, count):
    for _ in range(5000):
        if client.get("/v1/health").json()["queued"] == count:
            return
    pytest.fail(f"the queue never held {count}")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"sec-fetch-site": "same-origin"}, 200),
        ({"host": "other.example"}, 403),
        ({"host": "127.0.0.1.other.example"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:8000", "origin": "http://localhost:8001"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_only_its_own_site_is_answered(client, headers, status):
    response = client.get("/v1/health", headers=headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers


def test_the_name_given_as_host_is_answered(start):
    assert start(host="Studio.example").get("/", headers={"host": "studio.example:80"}).is_success


def test_another_site_may_link_to_the_page_but_not_frame_it(client):
    response = client.get("/", headers={"sec-fetch-site": "cross-site"})
    assert response.is_success
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]


def test_too_many_bytes_are_refused_before_they_are_sent(client):
    with start_upload(client, 10**10) as connection:
        answer = connection.makefile("rb").read()
    assert b" 413 " in answer and b"limit of 32 MB" in answer


def test_too_many_bytes_are_refused_without_a_declared_length(start):
    chunks = iter([OPENING, *[bytes(100_000)] * 11, b"\r\n--b--\r\n"])
    response = start(upload_bytes=10**6).post("/v1/photos", content=chunks, headers=FORM)
    assert refused(response) == (413, "the upload is over the limit of 1 MB")


def test_a_stalled_upload_loses_its_place(start):
    client = start(upload_seconds=0.05)
    with start_upload(client, 1000) as connection:
        answer = connection.makefile("rb").read()
    assert b" 408 " in answer and b"limit of 0.05 seconds" in answer
    assert client.get("/v1/health").json()["queued"] == 0


def test_a_full_queue_refuses_and_recovers(start):
    client = start(queue=2)
    with start_upload(client, 1000), start_upload(client, 1000):
        wait_until_queued(client, 2)
        response = upload(client, b"x")
        assert response.status_code == 503 and response.headers["retry-after"]
        assert "limit of 2 requests" in response.json()["error"]
    wait_until_queued(client, 0)
    assert upload(client, b"x").status_code == 422


def test_a_busy_model_delays_no_refusal_and_skips_dropped_questions(
    client, coffee, encode, monkeypatch
):
    address = upload(client, coffee.read_bytes()).headers["location"]
    caption, release, asked = Captioner.caption, Event(), []

    def held(*arguments, **options):
        asked.append(options["n"])
        release.wait(60)
        return caption(*arguments, **options)

    monkeypatch.setattr(Captioner, "caption", held)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.get, f"{address}?n=1")
        wait_until_queued(client, 1)
        with socket.create_connection((client.base_url.host, client.base_url.port)) as dropped:
            dropped.sendall(f"GET {address}?n=2 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            wait_until_queued(client, 2)
        status, error = refused(upload(client, encode(Image.new("1", (9000, 8000)), "PNG")))
        assert status == 422 and error.startswith("a.jpg") and "limit of 64 megapixels" in error
        assert not first.done()
        release.set()
        assert first.result().is_success
    wait_until_queued(client, 0)
    assert asked == [1]


def test_the_photo_used_longest_ago_is_forgotten(start, coffee):
    client = start(photos=2)
    first, second = (upload(client, coffee.read_bytes()).headers["location"] for _ in range(2))
    client.get(f"{first}/preview")
    upload(client, coffee.read_bytes())
    assert client.get(f"{first}/preview").is_success
    status, error = refused(client.get(second))
    assert status == 404 and "last 2" in error


def test_the_kept_photos_stay_within_their_bytes(start, encode):
    client = start(kept_bytes=3 * 10**6)
    noise = encode(Image.effect_noise((1000, 1000), 90), "JPEG")
    addresses = [upload(client, noise).headers["location"] for _ in range(3)]
    previews = [client.get(f"{address}/preview") for address in addresses]
    assert [preview.status_code for preview in previews] == [404, 200, 200]
    assert "in 3 MB" in previews[0].json()["error"]
