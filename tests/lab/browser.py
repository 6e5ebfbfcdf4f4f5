"""Chromium, driven over its DevTools pipe. It can reach only loopback."""

import json
import os
import select
import signal
import time
from pathlib import Path
from typing import Any

_TIMEOUT_SECONDS = 120  # Only a bound on a hang.
_FLAGS = (
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",
)


class Browser:
    def __init__(self, program: str, profile: Path) -> None:
        its_input, self._commands = os.pipe()
        self._replies, its_output = os.pipe()
        # It reads descriptor 3 and writes 4, which one of the pipes may have just now.
        actions: list[tuple[Any, ...]] = [
            (os.POSIX_SPAWN_DUP2, old, new)
            for old, new in ((its_input, 100), (its_output, 101), (100, 3), (101, 4))
        ]
        actions += [(os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_WRONLY, 0) for each in (1, 2)]
        argv = [program, *_FLAGS, f"--user-data-dir={profile}"]
        self._pid = os.posix_spawn(program, argv, os.environ, file_actions=actions, setpgroup=0)
        os.close(its_input)
        os.close(its_output)
        self._unread = b""
        self._calls = 0
        self._session: dict[str, str] = {}
        self.requests: list[str] = []
        self.complaints: list[object] = []  # Exceptions, and what the page's policy blocked.

    def close(self) -> None:
        os.killpg(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        os.close(self._commands)
        os.close(self._replies)

    def open(self, address: str) -> None:
        self._session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Page.navigate", url=address)

    def call(self, method: str, **params: object) -> Any:
        self._calls += 1
        command = {"id": self._calls, "method": method, "params": params, **self._session}
        os.write(self._commands, json.dumps(command).encode() + b"\0")
        while (message := self._read()).get("id") != self._calls:
            self._note(message.get("method"), message.get("params"))
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result']}")
        return reply["result"].get("value")

    def wait_for(self, expression: str) -> Any:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not (value := self.evaluate(expression)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{expression} never held, in: {self.evaluate('document.body.innerText')}")
            time.sleep(0.03)
        return value

    def texts(self, selector: str) -> list[str]:
        found = self.evaluate(f"[...document.querySelectorAll({selector!r})].map(each => each.textContent)")
        return list(found)

    def click(self, selector: str) -> None:
        self.wait_for(f"document.querySelector({selector!r})?.checkVisibility()")
        self.wait_for(f"!document.querySelector({selector!r}).disabled")
        self.evaluate(f"document.querySelector({selector!r}).click()")

    def fill(self, selector: str, value: str) -> None:
        self.evaluate(
            f"{{ const field = document.querySelector({selector!r}); field.value = {value!r};"
            "for (const name of ['input', 'change']) field.dispatchEvent(new Event(name)); }"
        )

    def choose_file(self, selector: str, path: Path) -> None:
        found = self.call("Runtime.evaluate", expression=f"document.querySelector({selector!r})")
        self.call("DOM.setFileInputFiles", files=[str(path)], objectId=found["result"]["objectId"])

    def _note(self, event: str | None, details: Any) -> None:
        if event == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        is_blocked = event == "Log.entryAdded" and details["entry"]["source"] == "security"
        if is_blocked or event == "Runtime.exceptionThrown":
            self.complaints.append(details)

    def _read(self) -> Any:
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._replies], [], [], _TIMEOUT_SECONDS)
            if not ready or not (more := os.read(self._replies, 1 << 20)):
                raise RuntimeError("the browser has ended, or does not answer")
            self._unread += more
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)
