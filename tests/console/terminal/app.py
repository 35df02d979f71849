"""A small Textual app behind the key reader. It logs what it sees to `log` in the given folder.

`f` floods the screen, `z` freezes and `q` quits. `t` says that a text field has the keys, and
`u` that it has not.
"""

import json
import os
import sys
import threading
from pathlib import Path

from textual.app import App

from console.terminal.session import key_reader

FOLDER = Path(sys.argv[1])


def log(kind, value):
    with (FOLDER / "log").open("a") as file:
        file.write(json.dumps([kind, value]) + "\n")


def flood():
    while True:
        os.write(1, "\x1b[38;2;10;20;30m€𝄞\x1b[0m".encode() * 500)


class Small(App):
    ENABLE_COMMAND_PALETTE = False
    said = None
    is_typing = False

    def on_mount(self):
        self.set_interval(0.03, self.look)

    def look(self):
        if self.is_typing:
            reader.set_typing(True)
        status = reader.status()._replace(age_s=None)
        if status != self.said:
            self.said = status
            log("status", status._asdict())

    def on_key(self, event):
        if event.key in ("t", "u"):
            self.is_typing = event.key == "t"
            reader.set_typing(self.is_typing)
        log("key", event.key)
        if event.key == "f":
            threading.Thread(target=flood, daemon=True).start()
        elif event.key == "z":
            threading.Event().wait()
        elif event.key == "q":
            self.exit()

    def on_resize(self, event):
        log("size", list(event.size))


with key_reader(FOLDER / "rig") as reader:
    log("pids", [os.getpid(), reader.pid])
    log("remote", reader.status().remote)
    Small().run()
    print("inside\n" * 5000, end="last words")
print(" and outside")
