"""Constrained decoding, and a tiny model with random weights that the real library runs."""

import json
import re
import subprocess
import sys
from itertools import product

import numpy as np
import psutil
import pytest

from console.agents.equipping import equip
from engine.agents.models import compact
from engine.agents.models.decoding import CutOffError, Numbers, Vocabulary, Writer
from engine.core.verdicts import Status
from tests.support.campaigns import lines

PIECES = [*map(chr, range(32, 127)), "\n", "é", '",', '"}', " -", "25", "\\n", ".5", "the "]
VOCABULARY = Vocabulary(PIECES)
_TOKEN = re.compile("|".join(map(re.escape, sorted(PIECES, key=len, reverse=True))))

SCHEMA = {
    "type": "object",
    "properties": {
        "lr": {"type": "number", "minimum": 1e-5, "maximum": 0.3},
        "bias": {"type": "integer", "minimum": -20, "maximum": -3},
        "size": {"enum": [16, 160, 1, "é", 'a"b']},
        "on": {"type": "boolean"},
        "notes": {"type": "array", "items": {"type": "string", "maxLength": 12}},
        "set": {
            "type": "object",
            "properties": {"a": {"type": "integer"}, "ab": {"type": "number"}},
            "minProperties": 1,
            "maxProperties": 1,
        },
    },
    "required": ["bias", "set"],
}

BUILD = """
import sys, tokenizers as t, torch, transformers as tf
letters = sorted(t.pre_tokenizers.ByteLevel.alphabet())
inner = t.Tokenizer(t.models.BPE({letter: n for n, letter in enumerate(letters)}, []))
inner.pre_tokenizer = t.pre_tokenizers.ByteLevel(add_prefix_space=False)
inner.decoder = t.decoders.ByteLevel()
template = "{% for m in messages %}{{ m.role }}: {{ m.content }}\\n{% endfor %}assistant:\\n"
tf.TokenizersBackend(tokenizer_object=inner, chat_template=template).save_pretrained(sys.argv[1])
torch.manual_seed(0)
sizes = dict(hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=1)
sizes |= dict(vocab_size=256, max_position_embeddings=8192)
config = tf.LlamaConfig(initializer_range=0.5, **sizes)
tf.LlamaForCausalLM(config).save_pretrained(sys.argv[1])

# What it has kept from an earlier text must not change what it makes of the next.
from engine.agents.models.serving import Loaded
used, fresh = (Loaded(sys.argv[1], "main", "cpu", "auto") for _ in range(2))
used._logits_after([5, 6, 7, 8, 9])
for ids in ([5, 6, 1], [5, 6, 1], [5, 6, 1, 2]):
    whole = fresh._model(torch.tensor([ids])).logits[0, -1].detach().numpy()
    assert abs(used._logits_after(ids) - whole).max() < 1e-3
"""


def encode(text):
    return [PIECES.index(piece) for piece in _TOKEN.findall(text)]


def written(logits_after, **sampling):
    usual = {"seed": 0, "temperature": 1, "top_p": 1, "max_tokens": 1000}
    (writer := Writer(VOCABULARY, encode, logits_after, usual | sampling)).write(SCHEMA)
    return writer.text


def test_whatever_the_odds_the_answer_fits_its_schema():
    random, sizes = np.random.default_rng(0), set()
    for seed in range(100):
        said = json.loads(written(lambda _: random.normal(0, 3, len(PIECES)), seed=seed))
        assert 1e-5 <= said.get("lr", 0.1) <= 0.3 and said["bias"] in range(-20, -2)
        assert len(said["set"]) == 1 and isinstance(said["set"].get("a", 0), int)
        assert all(len(note) <= 12 for note in said.get("notes", ()))
        sizes.add(said.get("size"))
    assert sizes == {None, *SCHEMA["properties"]["size"]["enum"]}


@pytest.mark.parametrize(
    "meant",
    [
        {"lr": 0.0025, "bias": -3, "size": 16, "set": {"ab": -0.5}},
        {"bias": -20, "on": False, "size": 160, "notes": ['a "b"\n', "c."], "set": {"a": 0}},
    ],
)
def test_a_model_that_knows_its_answer_gets_exactly_that(meant):
    text = json.dumps(meant)

    def logits_after(ids):
        rest = text.removeprefix("".join(PIECES[n] for n in ids))
        return np.array([len(piece) * rest.startswith(piece) for piece in PIECES])

    assert written(logits_after, temperature=0) == text
    with pytest.raises(CutOffError):
        written(logits_after, temperature=0, max_tokens=20)


@pytest.mark.parametrize(("low", "high"), [(8, 512), (-20, -3), (-2, 2), (100, 100), (0, 7)])
def test_a_number_may_begin_as_exactly_those_in_its_range_do(low, high):
    numbers = Numbers({"type": "integer", "minimum": low, "maximum": high})
    texts = [f" {number}" for number in range(low, high + 1)]
    for sign, size in product(("", "-"), (1, 2, 3)):
        for digits in product("0123456789", repeat=size):
            start = f" {sign}{''.join(digits)}"
            assert numbers.may_begin(start) == any(text.startswith(start) for text in texts)


def test_a_random_model_makes_well_formed_calls_within_its_budget(lab, monkeypatch):
    subprocess.run([sys.executable, "-c", BUILD, lab.folder / "tiny"], check=True)
    monkeypatch.chdir(lab.folder)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(compact, "LONGEST_REASON", 20)  # each character costs a pass
    lab.write(verify=None, model={"calls": 4, "turns": 1, "temperature": 2})
    equip(campaign := lab.campaign("local:tiny"))
    campaign.run()
    state = campaign.state
    assert state.planner == f"local:{lab.folder / 'tiny'}" and "4 calls" in state.exhausted
    uses = lines(lab.out, "tool_used")
    assert [(use["tool"], use["outcome"]) for use in uses] == [("propose", "done")] * 4
    assert len({use["arguments"] for use in uses}) == 4
    assert "invalid_configuration" not in {blocked.reason for blocked in state.blocked}
    events = lines(lab.out, "model_requested", "model_answered")
    for sent, end in zip(events[::2], events[1::2], strict=True):
        assert 1000 < end["tokens"] <= sent["reserved_tokens"]  # each byte is a token here
        assert end["revision"].startswith("sha256:") and sent["sampling"]["dtype"] == "float32"
    commands = (child.cmdline() for child in psutil.Process().children())
    assert not any("engine.agents.models.serving" in words for words in commands)


def test_a_device_that_is_not_there_blocks_before_any_experiment(lab):
    lab.write(model={"device": "cuda:99"})
    equip(campaign := lab.campaign(f"local:{lab.folder}"))
    result = campaign.run()
    assert result.status is Status.BLOCKED and not lab.calls()
    assert re.search(r"no device cuda:99 .*change model.device", result.reason)
