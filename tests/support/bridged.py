"""A real `BridgeRunner`, with an operator who keeps its leases and answers its prompts."""

import os
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tomli_w
import yaml

from engine.core.profile import load_profile
from engine.core.rig import Answer, Question, RigMode
from engine.core.runner import Job
from hardware.bridge.runner import BridgeRunner
from hardware.rigs.file import Found, find_rig
from hardware.supervisor.stop import renew_terminal
from hardware.supervisor.timing import RENEW_EVERY_S
from tests.support.supervised import PATIENT, until

NODE = Path(__file__).with_name("swing.py")


def write_task(folder, environment="benchside:rig", **task):
    """A task whose one node swings the first joint."""
    shutil.copy(NODE, folder)
    outputs = ["task", "state", *["objects"] * (environment != "benchside:rig")]
    nodes = [
        {"id": "arm", "path": environment, "inputs": {"command": "policy/command"}},
        {"id": "policy", "path": sys.executable, "args": NODE.name, "outputs": ["command"]},
    ]
    nodes[0]["outputs"], nodes[1]["inputs"] = outputs, {"task": "arm/task", "state": "arm/state"}
    (folder / "graph.yml").write_text(yaml.safe_dump({"nodes": nodes}))
    table = {
        "name": "swing",
        "runner": {"dataflow": "graph.yml"},
        "task": {"instruction": "Wave", "episode_s": 1, "reset": "Tidy the mat."} | task,
        "params": {"way": {"node": "policy", "default": "swing", "choices": ["swing", "lunge"]}},
        "goal": {"targets": ["success_rate >= 0.6"]},
    }
    (folder / "task.toml").write_text(tomli_w.dumps(table))
    return folder / "task.toml"


def patient_rig(folder, arm):
    """The built-in one, under a name of its own, with interlocks that bear a busy machine."""
    built_in = find_rig(f"{arm}-emulated").path
    text = built_in.read_text().replace(f'"{arm}-emulated"', '"bench"')
    shutil.copytree(built_in.with_name(arm), folder / arm, dirs_exist_ok=True)
    (folder / "rig.toml").write_text(text + "stale_s = 2\n")
    return Found(folder / "rig.toml", emulated=True)


class Operated(BridgeRunner):
    def __init__(self, path, found, arm=None, headless=False):
        super().__init__(load_profile(path, arm), path, found, headless=headless, timing=PATIENT)
        self.notes, self._gone, self._worker = [], threading.Event(), ThreadPoolExecutor(1)
        self.subscribe(self.notes.append)
        self.set_remote(False)

    def __enter__(self):
        threading.Thread(target=self._keep_leases, daemon=True).start()
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.cancel()
        self._worker.shutdown()
        self.leave()
        self._gone.set()

    def _keep_leases(self):
        while not self._gone.wait(RENEW_EVERY_S):
            self.renew()
            renew_terminal(self.folder, os.getpid(), time.monotonic())

    @property
    def status(self):
        return self.live().rig

    def becomes(self, mode):
        until(lambda: self.status.mode is mode)

    def begin(self, config, seed=1, folder=None, is_check=False):
        self.running = self._worker.submit(
            self.run, Job(config, (seed,), folder, is_check=is_check)
        )
        return self.running

    def asked(self, question):
        def prompt():
            assert not self.running.done(), (self.running.result(), self.status.cause)
            return (shown := self.live().prompt) and shown.question is question and shown

        return until(prompt, 60)

    def say(self, answer):
        prompt = self.asked(Question.SCENE if answer is Answer.DONE else Question.VERDICT)
        assert self.answer(prompt.id, answer, "ada") is None
        return prompt

    def arm_it(self):
        until(lambda: not self.status.before_arming)
        assert self.arm("ada") is None
        self.becomes(RigMode.ARMED)

    def set_off(self, config, **job):
        """Through the scene and the arming."""
        self.begin(config, **job)
        self.say(Answer.DONE)
        self.asked(Question.ARM)
        self.arm_it()
        return self.running
