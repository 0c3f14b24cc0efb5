"""Load a fresh `scenecap serve` on loopback, and check every answer.

python -m benchmarks.serve_load --model fast --requests 200
"""

import argparse
import io
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import psutil
from PIL import Image

from scenecap.web.limits import Limits
from scripts.running_server import running_server

EXAMPLES = sorted((Path(__file__).parent.parent / "examples").glob("*.jpg"))
REGION = {"n": 1, "region": "60,40,300,280"}
# Two runs of five, each starting with an upload, so that a client can start at either.
TURN = (
    "upload",
    "region",
    "upload",
    "bad",
    "region",
    "upload",
    "region",
    "upload",
    "five",
    "region",
)


@dataclass(frozen=True)
class Photo:
    """A file, and the record that an idle server gave for each kind of request."""

    name: str
    data: bytes
    records: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Answer:
    kind: str
    status: int
    right: bool
    seconds: float


@dataclass(frozen=True)
class Report:
    answers: list[Answer]
    seconds: float
    health: list[Answer]
    megabytes: list[float]
    """The server's resident memory at each health check."""


def _photos(count: int) -> Iterator[Photo]:
    """Crops of the examples at twice their size, no two with the same pixels."""
    for number in range(count):
        image = Image.open(EXAMPLES[number % len(EXAMPLES)])
        image = image.crop((9 * number, 4 * number, *image.size))
        file = io.BytesIO()
        image.resize((2 * image.width, 2 * image.height)).save(file, "JPEG", quality=90)
        yield Photo(f"{number}.jpg", file.getvalue())


class Client:
    """Uploads photos, and asks about the last one."""

    def __init__(self, http: httpx.Client) -> None:
        self._http, self._address = http, ""

    def _upload(self, name: str, data: bytes) -> httpx.Response:
        return self._http.post("/v1/photos", params={"n": 1}, files={"photo": (name, data)})

    def ask(self, kind: str, photo: Photo) -> httpx.Response:
        if kind != "upload":
            return self._http.get(self._address, params=REGION if kind == "region" else {"n": 5})
        response = self._upload(photo.name, photo.data)
        self._address = response.headers.get("location", "/v1/photos/none")
        return response

    def ask_badly(self, number: int, photo: Photo) -> tuple[httpx.Response, int]:
        """The response, and the status that it should have."""
        match number % 5:
            case 0:
                return self._upload("notes.jpg", b"not a photo"), 422
            case 1:
                return self._upload("cut.jpg", photo.data[: len(photo.data) // 2]), 422
            case 2:
                return self._upload("huge.jpg", bytes(Limits.upload_bytes + 1)), 413
            case 3:
                return self._http.get(self._address, params={"region": "0,0,9000,9000"}), 422
            case _:
                return self._http.get("/v1/photos/unknown"), 404


def _work(url: str, photos: list[Photo], first: int, count: int) -> list[Answer]:
    """One client's requests, numbered from `first` among those of all clients."""
    answers, photo = [], photos[0]
    with httpx.Client(base_url=url, timeout=300, trust_env=False) as http:
        client = Client(http)
        for number in range(first, first + count):
            kind = TURN[number % len(TURN)]
            started = time.perf_counter()
            if kind == "bad":
                response, status = client.ask_badly(number // len(TURN), photo)
                right = response.status_code == status and bool(response.json()["error"])
            else:
                photo = photos[number % len(photos)] if kind == "upload" else photo
                response = client.ask(kind, photo)
                right = response.is_success and response.json() == photo.records[kind]
            answers.append(Answer(kind, response.status_code, right, time.perf_counter() - started))
    return answers


def run_load(url: str, pid: int, clients: int, requests: int, photo_count: int) -> Report:
    photos, share = list(_photos(photo_count)), requests // clients
    health, megabytes = [], []
    with httpx.Client(base_url=url, timeout=300, trust_env=False) as http:
        alone = Client(http)
        for photo in photos:
            for kind in ("upload", "region", "five"):
                photo.records[kind] = alone.ask(kind, photo).raise_for_status().json()

        started = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            jobs = [pool.submit(_work, url, photos, i * share, share) for i in range(clients)]
            while wait(jobs, timeout=0.1).not_done:
                response = http.get("/v1/health")
                took = response.elapsed.total_seconds()
                health.append(Answer("health", response.status_code, response.is_success, took))
                megabytes.append(psutil.Process(pid).memory_info().rss / 1e6)
    answers = [answer for job in jobs for answer in job.result()]
    return Report(answers, time.perf_counter() - started, health, megabytes)


def _summary(answers: list[Answer]) -> str:
    seconds = [answer.seconds for answer in answers]
    statuses = dict(sorted(Counter(answer.status for answer in answers).items()))
    return (
        f"{sum(answer.right for answer in answers)} of {len(answers)} right, statuses {statuses}, "
        f"median {median(seconds):.3f} s, slowest {max(seconds):.3f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--photos", type=int, default=11, help="different ones, at most 20")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--requests", type=int, default=200)
    arguments = parser.parse_args()
    if min(arguments.clients, arguments.requests) < 1 or arguments.requests % (
        5 * arguments.clients
    ):
        parser.error("each client needs a positive multiple of five requests")
    if not 1 <= arguments.photos <= 20:  # Further crops would be smaller than the region.
        parser.error("--photos is from 1 to 20")
    with running_server(arguments.model) as (url, pid):
        report = run_load(url, pid, arguments.clients, arguments.requests, arguments.photos)
    print(f"{len(report.answers)} requests in {report.seconds:.0f} s")
    answers = report.answers + report.health
    for kind in dict.fromkeys(answer.kind for answer in answers):
        print(f"{kind}: {_summary([answer for answer in answers if answer.kind == kind])}")
    count = len(report.megabytes)
    quarters = [report.megabytes[i * count // 4 : (i + 1) * count // 4] for i in range(4)]
    medians = ", ".join(f"{median(quarter):.0f}" for quarter in quarters)
    print(f"memory by quarter of the run: {medians} MB; peak {max(report.megabytes):.0f} MB")
    sys.exit(not all(answer.right for answer in answers))


if __name__ == "__main__":
    main()
