"""Uses a page as a person would: by pointer and keys. chromium.py and firefox.py carry that out."""

import json

from harness import eventually

# Notes the labels of each canvas's latest drawing, and the colour of the box under each.
WATCH_CANVASES = """{
  const { getContext } = HTMLCanvasElement.prototype;
  HTMLCanvasElement.prototype.getContext = function (...all) {
    this.labels = [];
    return getContext.apply(this, all);
  };
  const { fillText, fill } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fill = function () {
    this.lastBox = { colour: this.fillStyle, faded: this.globalAlpha < 1 };
    fill.call(this);
  };
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    const corner = this.canvas.getBoundingClientRect();
    this.canvas.labels.push({ text, x: corner.x + x, y: corner.y + y, ...this.lastBox });
    fillText.call(this, text, x, y);
  };
}"""


class Browser:
    """One tab. A subclass has `evaluate`, `go`, `reload`, `mouse`, `key` and `problems`, the script errors.

    A point is (x, y), and a box is one of `boxes`."""

    def settle(self):
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def wait_until_loaded(self):
        """Until a served page shows the figures that its controls ask for."""
        loaded = """document.readyState == "complete" && !document.body.matches(".loading") &&
            (document.getElementById("message")?.textContent ?? "Loading…") != "Loading…" """
        eventually(lambda: self.evaluate(loaded), "the page to load")

    def travel(self, steps):
        """Back, or Forward."""
        self.evaluate(f"""new Promise((done) => {{
            addEventListener("hashchange", () => done(), {{ once: true }});
            history.go({steps});
        }})""")
        self.wait_until_loaded()

    @property
    def address(self):
        return self.evaluate("location.href")

    # What is on the screen

    def texts(self, selector):
        """The text of each visible element that matches."""
        return self.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .filter((found) => found.checkVisibility()).map((found) => found.innerText)""")

    def text(self, selector):
        return "".join(self.texts(selector))

    def wait_for_text(self, selector, part):
        eventually(lambda: part in self.text(selector), f"{part!r} in {selector}")

    def rows(self, selector):
        """The texts of the visible cells of each row."""
        return self.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})].map((row) =>
            [...row.cells].filter((cell) => cell.checkVisibility()).map((cell) => cell.innerText))""")

    def rectangle(self, selector, text=""):
        """Of the first visible match that starts with `text`, once it is scrolled into view."""
        return self.evaluate(f"""((found) => {{
            found.scrollIntoView({{ block: "nearest", inline: "nearest" }});
            return found.getBoundingClientRect().toJSON();
        }})([...document.querySelectorAll({json.dumps(selector)})]
            .find((found) => found.checkVisibility() && found.innerText.startsWith({json.dumps(text)})))""")

    def centre(self, selector, text=""):
        area = self.rectangle(selector, text)
        return area["x"] + area["width"] / 2, area["y"] + area["height"] / 2

    def has_focus(self, selector, text=""):
        return self.evaluate(f"""document.activeElement.matches({json.dumps(selector)}) &&
            document.activeElement.innerText.startsWith({json.dumps(text)})""")

    def overflowing(self, selector):
        """The text of each match that is cut off, scrolls sideways, or reaches off the screen."""
        return self.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})].filter((found) => {{
            const {{ left, right }} = found.getBoundingClientRect();
            return found.scrollWidth > found.clientWidth + 1 || left < 0 || right > screen.width;
        }}).map((found) => found.innerText)""")

    def boxes(self, name=None):
        """The flame graph's labelled boxes, top row first: {text, x, y, colour, faded}."""
        labels = self.evaluate("document.getElementById('graph-canvas').labels ?? []")
        return [label for label in labels if name in (None, label["text"])]

    def names(self):
        return [box["text"] for box in self.boxes()]

    # Input

    def hover(self, box):
        self.mouse(("move", box["x"], box["y"]))

    def drag(self, start, end):
        self.mouse(("move", *start), ("down", *start), *[("move", *end)] * (end != start), ("up", *end))
        self.wait_until_loaded()

    def click_box(self, box):
        self.drag((box["x"], box["y"]), (box["x"], box["y"]))

    def click(self, selector, text=""):
        self.drag(*[self.centre(selector, text)] * 2)

    def press(self, *keys):
        """Each is a character, or a name such as "Enter" or "Shift+Tab"."""
        for key in keys:
            self.key(key.removeprefix("Shift+"), shift=key.startswith("Shift+"))
        self.wait_until_loaded()

    def tab_to(self, selector, text="", key="Tab"):
        for _ in range(200):
            if self.has_focus(selector, text):
                return
            self.key(key.removeprefix("Shift+"), shift=key.startswith("Shift+"))
        raise AssertionError(f"{key} does not reach {selector} {text}")
