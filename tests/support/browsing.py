"""Data whose names would break a careless page, and what the tests do in a browser."""

import base64
import csv
import io
from contextlib import contextmanager
from urllib.parse import unquote
from xml.etree import ElementTree

import pandas as pd

from harness.generated import three_blobs
from harness.servers import wait_for

IMAGE = "<img src=x onerror=alert(1)>"
END_TAG = "</script><script>alert(2)</script><!--"
FORMULA = '=HYPERLINK("x"),$findings'
LONG = "\u202e" + "\U0001f9ec" + "W" * 150
VIEWS = [IMAGE, "__proto__"]
SAMPLE_IDS = [END_TAG, FORMULA, LONG, *(f"s{i}" for i in range(3, 60))]
FEATURES = [END_TAG, FORMULA, LONG, "constructor"]
LEVELS = ["__proto__", END_TAG, FORMULA]
# Playwright hears of no download from a stock Firefox, so the file is taken as it is handed over.
_CATCH_DOWNLOAD = """() => {
    const reader = new FileReader();
    URL.createObjectURL = (blob) => reader.readAsDataURL(blob);
    window.saved = new Promise((resolve) => {
        HTMLAnchorElement.prototype.click = function () {
            reader.onload = () => resolve([this.download, reader.result]);
        };
    });
}"""


def hostile_tables():
    """Two views of three clusters. The last three samples lack the second."""
    arrays = three_blobs()
    first = pd.DataFrame(arrays["view_0"].round(3), SAMPLE_IDS, FEATURES)
    second = pd.DataFrame(arrays["view_1"].round(3), SAMPLE_IDS, [*"abcdef"])[:-3]
    return {VIEWS[0]: first.rename_axis("sample_id"), VIEWS[1]: second.rename_axis("sample_id")}


def hostile_annotations():
    columns = {IMAGE: LEVELS * 20, "age": [40.5 + i for i in range(60)]}
    return pd.DataFrame(columns, SAMPLE_IDS).rename_axis("sample_id")


def visit(page, http, address="/"):
    page.goto(f"{http.base_url}/#{address}")


def drop(page, tables):
    """Each is a data frame or the text of a CSV file."""
    files = {f"{name}.csv": x if isinstance(x, str) else x.to_csv() for name, x in tables.items()}
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, text] of files) transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [list(pair) for pair in files.items()],
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": transfer})


class HeldRequest:
    """The next request to an address, which waits as it would for a slow service."""

    def __init__(self, page, pattern):
        self.page, self.routes = page, []
        page.route(pattern, self._keep)

    def _keep(self, route):
        self.routes.append(route)
        if len(self.routes) > 1:
            route.continue_()

    def arrived(self):
        # Playwright hands over a request only during a call of its own.
        wait_for(lambda: self.page.evaluate("true") and self.routes, "the request")
        return self.routes[0]

    def release(self):
        self.arrived().continue_()

    @contextmanager
    def given_up(self):
        """The block must make the page abort the request, so that its answer cannot land."""
        request = self.arrived().request
        with self.page.expect_event("requestfailed", lambda failed: failed == request):
            yield


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def start_job(page, http):
    """The job that the form starts."""
    page.get_by_role("button", name="Start").click()
    card(page, "Progress").wait_for()
    return http.get("/jobs").json()["jobs"][0]


def rows(page, label):
    """The text of each cell in a table's body."""
    table = page.get_by_role("group", name=label, exact=True).locator("tbody")
    return table.evaluate("body => [...body.rows].map(r => [...r.cells].map(c => c.textContent))")


def plotted(page, description):
    """The ``{x, y}`` of each line or group in a chart."""
    canvas = page.get_by_role("img", name=description)
    return canvas.evaluate("c => Chart.getChart(c).data.datasets.map(d => d.data)")


def shown_texts(page, figure):
    """Those of the SVG that the page shows, once it has been scrolled to."""
    frame = page.get_by_role("group", name=f"Figure {figure}")
    frame.scroll_into_view_if_needed()
    svg = unquote(frame.locator("img").get_attribute("src").partition(",")[2])
    return {*ElementTree.fromstring(svg).itertext()}


def click_on_map(page, place):
    """``place`` is JavaScript that gives an x and a y from the ``chart``."""
    canvas = page.get_by_role("img", name="Scatter plot")
    script = f"c => {{ const chart = Chart.getChart(c), {{x, y}} = {place}; return {{x, y}}; }}"
    canvas.click(position=canvas.evaluate(script))


def download(page, name, saved_as=None):
    button = page.get_by_role("button", name=name, exact=True)
    if page.context.browser.browser_type.name == "firefox":
        page.evaluate(_CATCH_DOWNLOAD)
        button.click()
        file_name, address = page.evaluate("saved")
        content = base64.b64decode(address.partition("base64,")[2])
    else:
        with page.expect_download() as started:
            button.click()
        file_name, content = started.value.suggested_filename, started.value.path().read_bytes()
    assert saved_as in (None, file_name)
    return content


def download_csv(page, name):
    return list(csv.DictReader(io.StringIO(download(page, name).decode(), newline="")))


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    fits = "document.documentElement.scrollWidth <= innerWidth"
    return wait_for(lambda: page.evaluate(fits), "the page to fit")  # charts resize a frame later
