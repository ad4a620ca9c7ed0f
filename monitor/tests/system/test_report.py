"""The report in a real browser."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from harness import corehum, faulty, hum
from playwright.sync_api import expect, sync_playwright

LABEL = '<img src=x onerror="document.title=1"></script>&amp;'


@pytest.fixture
def log(watch, tmp_path):
    one = watch("--log", "log", "--name", "<b>T1</b>")
    one.feed(hum(40), faulty(20), hum(60))
    one.finish()
    return tmp_path / "log"


@pytest.fixture
def open_report():
    """Opens the report of a log, and fails the test if the page complains or asks for anything."""
    troubles = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or troubles.append(request.url))

        def open_report(log):
            # In a folder of its own, so that it cannot lean on the evidence beside the log.
            path = log.parent / "elsewhere" / "page.html"
            path.parent.mkdir()
            assert corehum("report", log, "-o", path).returncode == 0
            page.goto(path.as_uri())
            return page

        yield open_report
    assert troubles == []


def test_an_alarm_shows_with_its_picture_and_names_stay_text(log, open_report):
    log.write_text(log.read_text().replace('"abnormal"', json.dumps(LABEL)))
    page = open_report(log)
    expect(page.locator("h1")).to_have_text("<b>T1</b>")
    expect(page.locator("article h3")).to_have_text(LABEL)
    expect(page.locator("#totals dd")).to_have_text(["2 min", "1", "83.3%", "16.7%", "0.0%"])
    assert page.evaluate("() => [...document.images].map(image => image.naturalWidth > 0)") == [True]
    colours = (
        "all => all.map(c => new Set(new Uint32Array(c.getContext('2d').getImageData(50, 0, 200, 70).data.buffer)))"
    )
    assert [size > 2 for size in page.locator("canvas").evaluate_all(f"{colours}.map(set => set.size)")] == [True] * 8


def test_a_month_can_be_zoomed_to_one_alarm(log, open_report):
    records = [json.loads(line) for line in log.read_text().splitlines()]
    latest = {record["event"]: record for record in records}
    lines = []
    for minute in range(31 * 1440 + 1):
        time = (datetime(2027, 3, 1, tzinfo=UTC) + timedelta(minutes=minute)).strftime("%Y-%m-%dT%H:%M:%SZ")
        events = ["heartbeat", *{60: ["alarm"], 70: ["clear"]}.get(minute % 120, [])] if minute else ["start"]
        lines += [json.dumps({**latest[event], "time": time}) for event in events]
    log.write_text("\n".join(lines))
    page = open_report(log)
    expect(page.locator("#totals dd").nth(0)).to_have_text("31 d")
    expect(page.locator("#totals dd").nth(1)).to_have_text("372")
    expect(page.locator("article")).to_have_count(24)

    page.locator("article button").first.click()
    expect(page.locator("#range")).to_have_text("2027-03-31 22:50:00 to 2027-03-31 23:20:00 UTC")
    expect(page.locator("article")).to_have_count(1)
    page.click("#all")
    chart = page.locator("canvas").first
    chart.drag_to(chart, source_position={"x": 100, "y": 50}, target_position={"x": 120, "y": 50})
    expect(page.locator("#totals dd").nth(0)).to_contain_text(" h")
