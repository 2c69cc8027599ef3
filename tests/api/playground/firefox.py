"""Just enough of Marionette, Firefox's own WebDriver protocol. Playwright can drive only its own build of Firefox."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress

from tests.server import free_port, wait_until

WAIT_MS = 30_000


class Firefox:
    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._receive()  # its greeting
        self.command("NewSession", timeouts={"implicit": WAIT_MS})

    def command(self, name, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value") if isinstance(result, dict) else result

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def _element(self, selector):
        [reference] = self.command("FindElement", using="css selector", value=selector).values()
        return reference

    def click(self, selector):
        self.command("ElementClick", id=self._element(selector))

    def fill(self, selector, text):
        self.command("ElementClear", id=self._element(selector))
        self.command("ElementSendKeys", id=self._element(selector), text=text)

    def expect(self, selector, *texts):
        """Wait until these are the texts of the elements that can be seen."""
        script = (
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter(each => each.checkVisibility()).map(each => each.textContent)"
        )

        def seen():
            return self.command("ExecuteScript", script=script, args=[selector])

        with suppress(TimeoutError):
            wait_until(lambda: seen() == list(texts), WAIT_MS / 1000)
        assert seen() == list(texts)


@contextmanager
def running_firefox(program, profile):
    port = free_port()
    (profile / "user.js").write_text(f'user_pref("marionette.port", {port});\n')
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    env = {**os.environ, "HOME": str(profile)}

    def connected():
        with suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port), timeout=120)

    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            with wait_until(connected) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
