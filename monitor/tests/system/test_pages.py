"""The report and the live page in a real browser, in a time zone two hours ahead of UTC."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from harness import RATE, Watch, corehum, faulty, hum, wait_until
from playwright.sync_api import Page, expect, sync_playwright
from station import NAME, TANK, Station

LABEL = '<img src=x onerror="document.title=1"></script>&amp;'
# What the browser says of the tests' own doings: stopping the watch, and reading the charts back.
EXPECTED = re.compile("ERR_CONNECTION|ERR_EMPTY_RESPONSE|willReadFrequently")
WIDTHS = (1280, 390)
expect.set_options(timeout=30_000)


@pytest.fixture
def log(watch: Callable[..., Watch], tmp_path: Path) -> Path:
    # Floats, so that a storm can be far louder than the hum without clipping.
    source = ("--input", "-", "--format", "f32le", "--rate", RATE, "--began", "2027-03-01T12:00Z")
    one = watch("--log", "log", "--name", "<b>T1</b>", "--save-audio", source=source)
    signal = np.concatenate([hum(40), faulty(20), hum(60)]) / 32768
    signal[-12 * RATE :] += np.random.default_rng(1).normal(0, 2, 12 * RATE)
    one.feed(signal.astype("<f4"))
    one.finish()
    return tmp_path / "log"


@pytest.fixture
def page() -> Iterator[Page]:
    """Fails the test if the page has an error, or asks for anything from elsewhere."""
    troubles: list[object] = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(timezone_id="Etc/GMT-2")
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: EXPECTED.search(message.text) or troubles.append(message.text))
        own = ("file:", "data:", "http://127.0.0.1:")
        page.on("request", lambda request: request.url.startswith(own) or troubles.append(request.url))
        yield page
    assert troubles == []


def open_report(page: Page, log: Path) -> None:
    # In a folder of its own, so that it cannot lean on the evidence beside the log.
    path = log.parent / "elsewhere" / "page.html"
    path.parent.mkdir()
    assert corehum("report", log, "-o", path).returncode == 0
    page.goto(path.as_uri())


def assert_whole_at_every_width(page: Page) -> None:
    """Nothing sticks out, every chart has been drawn, the picture has loaded and the audio plays."""
    drawn = """() => [...document.querySelectorAll('canvas')].every(canvas => {
        const { data } = canvas.getContext('2d').getImageData(56, 0, canvas.width - 56, canvas.height - 22);
        return canvas.width === canvas.clientWidth && new Set(new Uint32Array(data.buffer)).size > 2;
    })"""
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        wait_for(page, drawn)
        assert page.evaluate("() => document.documentElement.scrollWidth") == width
    wait_for(page, "() => document.images.length === 1 && document.images[0].naturalWidth > 0")
    expect(page.locator(".picture")).to_contain_text("0 Hz2 kHz4 kHz-90 dB-50 dB-10 dB0 s0.5 s1 s")
    page.click("h1")
    page.locator("audio").evaluate("audio => audio.play()")
    wait_for(
        page, "() => { const audio = document.querySelector('audio'); return audio.currentTime && audio.duration == 1 }"
    )


def wait_for(page: Page, condition: str) -> None:
    """The pages' policy forbids the `eval` that Playwright's own waiting needs."""
    wait_until(lambda: page.evaluate(condition), 30)


def test_a_report_opens_with_its_verdict_and_has_what_an_alarm_is_judged_by(log: Path, page: Page) -> None:
    log.write_text(log.read_text().replace('"abnormal"', json.dumps(LABEL)))
    open_report(page, log)
    expect(page.locator("h1")).to_have_text("<b>T1</b>")
    expect(page.locator("#verdict h2")).to_have_text("Healthy")
    expect(page.locator("#verdict")).to_contain_text("2027-03-01 14:02:00 GMT+2 (12:02:00 UTC)")
    expect(page.locator("#timelines .legend")).to_have_text(["normal", LABEL, "masked"])
    expect(page.locator("#totals dd")).to_have_text(["2 min", "73.3%", "16.7%", "10.0%", "0.0%", "0.0%"])
    expect(page.locator(".episode summary")).to_contain_text("Odd harmonics moved")
    expect(page.locator(".episode .spectrum")).to_contain_text("750 Hz +")
    expect(page.locator(".harmonics figure h3")).to_contain_text(["Harmonic 2, 100 Hz", "Harmonic 15, 750 Hz"])
    assert_whole_at_every_width(page)
    assert page.locator("#range").bounding_box()["height"] < 3 * 20
    page.click(".harmonics summary")
    expect(page.locator(".harmonics figure")).to_have_count(40)


def test_a_month_can_be_zoomed_to_one_alarm(log: Path, page: Page) -> None:
    records = [json.loads(line) for line in log.read_text().splitlines()]
    latest = {record["event"]: record for record in records}
    brief = {key: value for key, value in latest["heartbeat"].items() if key != "spectra"}
    lines = []
    for minute in range(31 * 1440 + 1):
        time = (datetime(2027, 3, 1, tzinfo=UTC) + timedelta(minutes=minute)).strftime("%Y-%m-%dT%H:%M:%SZ")
        events = ["heartbeat", *{60: ["alarm"], 70: ["clear"]}.get(minute % 120, [])] if minute else ["start"]
        known = {**latest, "heartbeat": brief} if minute % 10 else latest
        lines += [json.dumps({**known[event], "time": time}) for event in events]
    log.write_text("\n".join(lines))
    open_report(page, log)
    expect(page.locator("#totals dd").first).to_have_text("31 d")
    expect(page.locator("#verdict")).to_contain_text("372 fault episodes")
    expect(page.locator(".episode")).to_have_count(12)

    page.locator("article button").first.click()
    expect(page.locator("#range span")).to_have_text("2027-03-31 22:50:00 to 2027-03-31 23:20:00 UTC")
    expect(page.locator(".episode")).to_have_count(1)
    page.click("#all")
    chart = page.locator("canvas").first
    chart.drag_to(chart, source_position={"x": 100, "y": 50}, target_position={"x": 120, "y": 50})
    expect(page.locator("#totals dd").first).to_contain_text(" h")


def test_the_live_page_follows_the_watch_and_says_when_it_has_gone(station: Callable[..., Station], page: Page) -> None:
    one = station("--save-audio", "--serve-evidence")
    with one.hearing(hum(1), hum(1)):
        page.goto(one.url)
        expect(page.locator("#verdict h2")).to_have_text("Healthy")
    one.hear(hum(12), faulty(12))
    one.command("acknowledge", "--note", LABEL)
    with one.hearing(hum(1), faulty(1)):
        expect(page.locator("#verdict li")).to_contain_text(f"Acknowledged: {LABEL}")
        expect(page.locator("h1")).to_have_text(NAME)
        expect(page.locator("#sensors h3")).to_have_text(["microphone", TANK])
        expect(page.locator("#sensors .badge")).to_have_text(["Healthy", "Fault"])
        expect(page.locator("#sensors .spectrum").nth(1)).to_contain_text("750 Hz +")
        assert_whole_at_every_width(page)
    one.watch.terminate()
    expect(page.locator("#verdict h2")).to_have_text("No answer")

    open_report(page, one.folder / "t1.jsonl")
    expect(page.locator("#verdict li")).to_contain_text(f"Odd harmonics moved on {TANK}")
    expect(page.locator("#verdict li")).to_contain_text(f"Acknowledged: {LABEL}")
    expect(page.locator("#tabs [aria-pressed=true]")).to_have_text(TANK)
    page.click("#tabs button:text('microphone')")
    expect(page.locator("#totals dd").nth(2)).to_have_text("0.0%")
