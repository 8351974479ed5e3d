"""One notebook in a browser page, and what a test can do with it."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import nbformat

PANEL = "window.jupyterapp.shell.currentWidget"
KERNEL = f"{PANEL}.sessionContext.session.kernel"


@dataclass(frozen=True)
class Lab:
    url: str
    token: str
    root: Path


class Notebook:
    """`folder` is the kernel's working folder. `requests` has every URL that the page asked for,
    `messages` every message from the kernel, and `errors` every uncaught JavaScript error."""

    def __init__(self, lab, page, cells):
        self.lab, self.page = lab, page
        self.folder = Path(tempfile.mkdtemp(prefix="test", dir=lab.root))
        self.requests, self.messages, self.errors = [], [], []
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        content = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(cell) for cell in cells],
            metadata={"kernelspec": kernel},
        )
        nbformat.write(content, self.folder / "test.ipynb")
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", lambda socket: socket.on("framereceived", self._record))
        page.on("pageerror", lambda error: self.errors.append(f"{error} {error.stack}"))
        page.on("dialog", lambda dialog: dialog.accept())  # "leave this page?"

    def _record(self, frame):
        self.messages.append(frame if isinstance(frame, str) else frame.decode(errors="replace"))

    def open(self, app="lab"):
        """Load the page in "lab" or in "notebook", or load it again, and wait for the kernel."""
        name = self.folder.name
        path = f"lab/workspaces/{name}/tree/{name}/test.ipynb"
        path = path if app == "lab" else f"notebooks/{name}/test.ipynb"
        self.page.goto(f"{self.lab.url}{path}?token={self.lab.token}")
        self._wait_for_kernel()
        self.page.evaluate("window.jupyterapp.shell.collapseLeft()")

    def _wait_for_kernel(self):
        kernel = KERNEL.replace(".", "?.")
        self.page.wait_for_function(f"{kernel}?.connectionStatus === 'connected'")
        self.page.evaluate(f"{KERNEL}.info.then(() => null)")

    def command(self, name, **args):
        script = "([name, args]) => window.jupyterapp.commands.execute(name, args).then(() => null)"
        self.page.evaluate(script, [name, args])

    def run(self, index=None):
        """Run one cell, or all, to the end. An exception in any cell fails the test."""
        if index is None:
            self.command("notebook:run-all-cells")
        else:
            self.page.evaluate(f"{PANEL}.content.activeCellIndex = {index}")
            self.command("notebook:run-cell")
        for cell in self.cells():
            for output in cell.get("outputs", []):
                assert output["output_type"] != "error", "\n".join(output["traceback"])

    def cells(self):
        """The cells as they would be saved now."""
        return self.page.evaluate(f"{PANEL}.model.toJSON().cells")

    def output(self, index):
        """A locator of one cell's output."""
        return self.page.locator(".jp-Notebook .jp-Cell").nth(index).locator(".jp-OutputArea")

    def start(self, code):
        """Have the kernel run `code`, and do not wait for it."""
        self.page.evaluate(f"code => void {KERNEL}.requestExecute({{code}})", code)

    def value(self, expression):
        """The value of an expression in the kernel, by way of JSON."""
        wrapped = f"__import__('json').dumps({expression}, default=str).encode().hex()"
        reply = self.page.evaluate(
            f"""value => {KERNEL}.requestExecute({{code: "", user_expressions: {{value}}}})
                .done.then(reply => reply.content.user_expressions.value)""",
            wrapped,
        )
        assert reply["status"] == "ok", "\n".join(reply["traceback"])
        return json.loads(bytes.fromhex(reply["data"]["text/plain"].strip("'")))

    def restart_kernel(self):
        self.page.evaluate(f"{PANEL}.sessionContext.restartKernel()")
        self._wait_for_kernel()

    def theme(self, name):
        """Switch to "light" or "dark"."""
        self.page.emulate_media(color_scheme=name)
        light = json.dumps(name == "light")
        self.page.wait_for_selector(f"body[data-jp-theme-light='{light}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def outside_requests(self):
        """The URLs asked for that are not this JupyterLab's."""
        return [
            url for url in self.requests if not url.startswith((self.lab.url, "blob:", "data:"))
        ]

    def close(self):
        self.page.evaluate("window.jupyterapp?.serviceManager.sessions.shutdownAll()")
        self.page.context.close()
