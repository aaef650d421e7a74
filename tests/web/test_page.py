"""The page in a real Chromium. Any console error, dialog, or request to another origin fails the test."""

import os
import re
import shutil
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from dbml.database.connection import Database
from dbml.database.health import record_failure
from dbml.demo import add_fleet
from dbml.drift.checking import check_drift
from dbml.errors import DbmlError
from dbml.monitoring.tick import score
from dbml.simulation.telemetry import Telemetry
from dbml.structure.training import train_next_steps
from dbml.times import now_ms
from dbml.web.app import create_app
from tests.support.learned_night import BAD_NIGHT, HISTORY, declare
from tests.support.nights import at, case, load_log
from tests.support.web import MARKUP, NOW, ODD_CASE, ODD_STEP, SETTINGS, serving

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 720}
FLEET = Telemetry(entity_count=30, days=40, every=timedelta(hours=12), measure_count=3, start=NOW - timedelta(days=40))
TOKEN = "a-token-for-these-tests"
SCREENS = [
    ("today", {}),
    ("graph", {}),
    ("processes", {}),
    ("flags", {}),
    ("risk", {}),
    ("models", {}),
    ("process", {"process": MARKUP}),
    ("case", {"process": MARKUP, "case_id": ODD_CASE}),
]


# The page's own timer would spend CPU for as long as the tests last, so it fires only when a test says so.
HOLD_REFRESH = """{
    const later = setTimeout;
    setTimeout = (work, ms) => (work.name === "refresh" && ms > 1000 ? void (window.due = work) : later(work, ms));
}"""


class Visit:
    """The module's one tab, which notes whatever a page must never do."""

    def __init__(self, page):
        self.page, self.url, self.faults = page, None, []
        page.add_init_script(HOLD_REFRESH)
        page.on("console", lambda line: line.type in {"error", "warning"} and self.faults.append(line.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(f"{self.url}/") or self.faults.append(request.url))

    def open(self, screen, **choices):
        self.page.goto(f"{self.url}/#/{screen}?{urlencode(choices)}")
        # The title changes once the screen is drawn.
        name = " ".join(choices[key] for key in ("process", "case_id") if key in choices and screen != "graph")
        expect(self.page).to_have_title(f"{name or screen.title()} · dbml")
        expect(self.page.locator("h1")).to_be_visible()
        return self.page

    def refresh(self):
        """Fire the timer that the page has set for itself."""
        self.page.evaluate("() => { const work = due; due = null; return work(); }")


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The page's tests need chromium on the PATH.")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS)
        page = browser.new_page(viewport=DESKTOP, timezone_id="America/Denver", locale="en-GB")
        page.set_default_timeout(60_000)
        yield Visit(page)
        browser.close()


@pytest.fixture(scope="module")
def night(sqlite_night, sqlite_provider):
    with sqlite_provider.create(migrated=True) as url, Database(url, SETTINGS) as database:
        with sqlite_night.connect() as original, database.connect() as copy:
            original.connection.backup(copy.connection.driver_connection)
        add_fleet(database, NOW, FLEET)
        check_drift(database, "remaining_time")
        train_next_steps(database, NOW)
        score(database, NOW)
        yield database


@pytest.fixture(scope="module")
def night_url(night):
    with serving(create_app(night, demo_problems=[])) as url:
        yield url


@pytest.fixture
def visit(tab, night_url):
    """The tab on the night's server, unless the test gives it another `url`."""
    tab.url = night_url
    tab.faults.clear()
    tab.page.set_viewport_size(DESKTOP)
    yield tab
    assert tab.faults == []
    assert tab.page.locator("main img, main b, a[href*=elsewhere]:not([href^='#'])").count() == 0


def test_today_says_what_is_late_why_and_who_waits(visit):
    page = visit.open("today")

    expect(page.locator("h1")).to_have_text("2 stopped, 1 late, 1 at risk")
    cause = page.locator(".cause").first
    expect(cause.locator("h3 a")).to_have_text(MARKUP)
    expect(cause).to_contain_text(f"Since 06:46: {ODD_STEP} failed")
    expect(cause.locator(".chip .name")).to_have_text(["transform", "report"])
    expect(page.locator(".age")).to_contain_text("Fri 15 Mar 07:40 Asia/KolkataSimulated")
    late = page.locator(".timeline tbody tr").nth(2)
    expect(late).to_contain_text("missed")
    deadline, now, eta = (late.locator(f".{kind}").bounding_box()["x"] for kind in ("deadline", "now", "eta"))
    assert deadline < now < eta


def test_search_focus_and_scroll_outlast_a_refresh(visit):
    page = visit.open("today")
    page.keyboard.press("/")
    page.keyboard.type("ransf")
    expect(page.locator(".timeline tbody .name")).to_have_text(["transform", "transform"])
    page.set_viewport_size({"width": 1280, "height": 400})
    page.evaluate("scrollTo(0, 120)")

    for _ in range(2):
        visit.refresh()

    expect(page.get_by_label("Search runs")).to_be_focused()
    expect(page.get_by_label("Search runs")).to_have_value("ransf")
    assert page.evaluate("scrollY") == 120


def test_the_search_finds_a_case_that_has_failed(visit):
    page = visit.open("today", search="by hand")

    expect(page.get_by_label("Ended in the last day").locator("tbody tr")).to_contain_text(["filedfailedby hand01:30"])


def test_times_stay_right_when_the_clocks_go_back(visit):
    clocks, days = visit.open("today").evaluate("""async () => {
        // A copy of its own leaves the page's clock alone.
        const { clock, ms, roundTimes, setClock } = await import("./static/format.js?copy");
        setClock({ timezone: "Europe/Berlin", now_at: "2024-10-27T00:00:00Z" });
        const days = roundTimes(ms("2024-10-25T12:00:00Z"), ms("2024-10-29T12:00:00Z"), 5);
        return [
            [0, 1, 2].map((hour) => clock(`2024-10-27T0${hour}:30:00Z`)),
            days.map(({ at, label }) => `${label} ${clock(at)}`),
        ];
    }""")

    assert clocks == ["02:30 CEST", "02:30 CET", "03:30"]
    assert days == [f"{day} Oct 00:00" for day in (26, 27, 28, 29)]


def test_a_case_is_reached_by_keyboard_and_shows_its_steps_and_its_eta(visit):
    page = visit.open("today")
    page.locator(".tools button").nth(4).focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    expect(page.locator("h1")).to_have_text(f"{MARKUP} {ODD_CASE}")
    expect(page.get_by_label("Steps", exact=True).locator("tbody tr")).to_contain_text(
        ["readfinished", f"{ODD_STEP}failed", "writeto come"]
    )
    expect(page.get_by_label("Waiting for it").locator(".name")).to_have_text(["transform", "report"])
    expect(page.get_by_label("Likely next steps").locator(".name").first).to_have_text(re.compile("load|write"))
    expect(page.locator(".chart .point")).to_have_count(2)


def test_an_open_case_has_its_steps_on_a_timeline(visit):
    rows = visit.open("case", process="slow", case_id="tonight").get_by_label("When each step ends").locator("tbody tr")

    expect(rows).to_contain_text(["finishedreadended 06:40", f"running{ODD_STEP}on the critical path", "waitingwrite"])
    now, running, last = (rows.nth(1).locator(".now"), *(rows.nth(row).locator(".eta") for row in (1, 2)))
    assert now.bounding_box()["x"] < running.bounding_box()["x"] + 6 < last.bounding_box()["x"]
    page = visit.open("process", process="slow")
    expect(page.get_by_label("Steps to come").locator("tbody .name")).to_have_text([ODD_STEP, "write"])
    expect(page.get_by_label("Order of steps")).to_contain_text("learnedheld in 14 runs")


def test_a_process_shows_its_weekdays_and_a_tooltip_keeps_markup_as_text(visit):
    page = visit.open("process", process=MARKUP)

    expect(page.get_by_label("By weekday").locator(".bars .point")).to_have_count(7)
    points = page.get_by_label("History").locator(".scatterlayer .point")
    expect(points).to_have_count(14)
    points.first.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text(f"{ODD_CASE} 14")
    assert page.locator(".chart a").count() == 0


def test_the_graph_marks_the_blocked_branch_and_the_path_to_the_chosen_process(visit):
    page = visit.open("graph")

    expect(page.locator(".path .name")).to_have_text([MARKUP, "transform", "report"])
    assert [page.locator(part).count() for part in (".node", ".edge.blocked", ".edge.on-path")] == [4, 2, 2]
    page.get_by_role("link", name="transform, late").press("Enter")
    expect(page.locator(".path .name")).to_have_text([MARKUP, "transform"])


def test_a_learned_edge_has_its_evidence_and_a_late_step_is_no_calm(visit, sqlite_provider):
    with sqlite_provider.create(migrated=True) as url, Database(url) as estate:
        load_log(estate, HISTORY, [row for row in BAD_NIGHT if row[3] < at(21, "02:00")])
        declare(estate)
        score(estate, at(21, "02:35"))
        with serving(create_app(estate, demo_problems=[])) as visit.url:
            page = visit.open("today")
            expect(page.locator("h1")).to_contain_text("1 late")
            expect(page.locator(".cause").first).to_contain_text("Step write: deadline 02:30, missed")
            steps = page.get_by_label("Steps with a deadline").locator("tbody tr")
            expect(steps.first).to_contain_text("lateextract / write")

            page = visit.open("graph")
            expect(page.locator("circle.learned")).to_contain_text(["report waits for extract. It held in 20 runs"])
            expect(page.get_by_label("Learned from the log").locator("tbody a")).to_have_text(["report", "extract"])
            expect(visit.open("process", process="report").locator(".links").first).to_contain_text("extract (learned)")


def test_a_graph_of_thousands_is_cut_short_and_keeps_its_trouble(visit):
    def add_edges(route):
        edges = route.fetch().json()
        edges["items"] += [{"process": f"a{number}", "depends_on": f"a{number}-up"} for number in range(2500)]
        route.fulfill(json=edges)

    with visit.page.route("**/api/dependencies?*", add_edges):
        page = visit.open("graph", show="all")
        expect(page.get_by_text("4,704 processes do not fit")).to_be_visible()
        assert [page.locator(part).count() for part in (".node", ".edge.blocked")] == [300, 2]
        visit.open("flags")


def test_the_lists_of_processes_and_flags_lead_on(visit):
    expect(visit.open("processes").locator("tbody a")).to_have_text([MARKUP, "filed", "report", "slow", "transform"])
    page = visit.open("flags")
    page.get_by_role("link", name="tonight").first.click()

    expect(page.get_by_label("Flags")).to_contain_text(ODD_STEP)


def test_models_stand_beside_the_baseline(visit):
    page = visit.open("models")

    expect(page.locator(".facts")).to_contain_text("Model 1")
    expect(page.locator(".facts")).to_contain_text("The baseline's error")
    expect(page.get_by_label("Drift").locator("tbody tr").first).to_contain_text("remaining time")
    expect(page.get_by_label("All models").locator("tbody tr")).to_contain_text(
        ["next step", "incident risk", "remaining time"]
    )


def test_risk_lists_the_riskiest_first_and_posted_measures_agree_with_it(visit):
    page = visit.open("risk")
    with httpx.Client(base_url=visit.url, timeout=60, trust_env=False) as client:
        stored = client.get("/api/incident-risk").json()["items"]
        calm = stored[-1]
        row = {
            "entity": calm["entity"],
            "occurred_at": NOW.isoformat(),
            "temperature": 60,
            "vibration": 40,
            "voltage": 230,
        }
        usual, wild = (
            client.post("/api/predict/incident-risk", json={"rows": [row | changes]}).raise_for_status().json()[0]
            for changes in ({}, {"temperature": 75, "vibration": 65, "voltage": 250})
        )
        assert client.get("/api/incident-risk").json()["items"] == stored

    expect(page.get_by_label("Incidents").locator("tbody tr").first).to_contain_text(
        max(stored, key=lambda risk: risk["probability"])["entity"]
    )
    assert usual["probability"] < wild["probability"]


def test_no_screen_is_wider_than_a_phone(visit):
    visit.page.set_viewport_size(PHONE)
    for screen, choices in SCREENS:
        page = visit.open(screen, **choices)
        assert page.locator("html, .scroller").evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)"), (
            screen
        )


def test_an_empty_database_is_explained_on_every_screen(visit, sqlite_provider):
    with sqlite_provider.create(migrated=True) as url, Database(url) as empty, serving(create_app(empty)) as visit.url:
        expect(visit.open("today").locator("main")).to_contain_text("dbml load FILE")
        for screen, choices in SCREENS:
            assert len(visit.open(screen, **choices).locator(".empty").first.inner_text()) > 30


def test_the_page_claims_calm_only_when_dbml_itself_is_well(visit, sqlite_provider):
    with sqlite_provider.create(migrated=True) as url, Database(url) as calm, serving(create_app(calm)) as visit.url:
        load_log(calm, case("orders", datetime.now(UTC) - timedelta(hours=2), 10))
        page = visit.open("today")
        expect(page.get_by_role("status")).to_contain_text("dbml is not watching this log yet")

        score(calm)
        visit.refresh()
        expect(page.locator("h1")).to_have_text("Nothing is in trouble")

        with calm.writing() as session:
            record_failure(session, "attach/etl/rejected", now_ms(), DbmlError("3 rows were rejected."))
        visit.refresh()
        expect(page.locator("h1")).to_have_text("This board may be missing trouble")
        expect(page.get_by_role("status")).to_contain_text("3 rows were rejected.")


def test_a_token_opens_the_board_which_keeps_its_data_while_the_database_is_away(visit, night, tmp_path):
    app = create_app(night, token=TOKEN)
    with serving(app) as visit.url:
        page, urls = visit.page, []
        page.on("request", lambda request: urls.append(request.url))
        page.goto(visit.url)
        for token, heading in (("wrong", "That is not this server's token"), (TOKEN, "This board is stale")):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_text(heading)).to_be_visible()

        app.state.reader.database = Database(f"postgresql:///dbml?host={tmp_path}")
        visit.refresh()
        expect(page.get_by_role("status")).to_contain_text("The database does not answer.")
        expect(page.locator(".cause")).to_have_count(3)

        app.state.reader.database = night
        visit.refresh()
        expect(page.get_by_role("status")).not_to_contain_text("does not answer")

    assert not any(TOKEN in url for url in urls)
    visit.faults[:] = [fault for fault in visit.faults if "401" not in fault and "503" not in fault]
