import pytest

from engine.core.masking import masked_command
from engine.core.secrets import MASK, masked
from engine.runners.logs import Masker


@pytest.mark.parametrize(
    "words",
    [
        ("--api-key", "@"),
        ("--db_password=@",),
        ("logger.token=@",),
        ("--hook", "@"),
        ("sh", "-c", "PGPASSWORD=@ python train.py --hf-token '@'"),
        ("--store", "postgres://ada:@@localhost/runs"),
        ("-H", "Authorization: Bearer @"),
    ],
)
def test_a_command_is_recorded_alike_whatever_its_secret(words):
    def given(value):
        return tuple(
            word.replace("@@", "@\0").replace("@", value).replace("\0", "@") for word in words
        )

    for value in ("hunter2", "c0rrect-horse-battery", MASK):
        assert masked_command(given(value), ["hook"]) == given(MASK)


def test_settings_that_only_sound_secret_stay():
    words = ("--max-tokens", "100", "--eos-token", "</s>", "--metric-key", "accuracy", "--no-auth")
    words += ("train.py", "--token-file", "a.txt", "--use-token", "--lr", "ssh://git@host/repo")
    assert masked_command(words) == words
    graph = "nodes:\n- id: a\n  env: {API_KEY: $API_KEY, TOKENIZER: bpe}\n"
    assert masked(graph) == graph


def test_a_secret_is_masked_wherever_a_stream_is_cut():
    text = b"key hunter2, hunt on, hunter2hunter2 hun"
    for size in range(1, len(text)):
        masker = Masker(["hunter2"])
        fed = b"".join(masker.feed(text[at : at + size]) for at in range(0, len(text), size))
        assert fed + masker.held == text.replace(b"hunter2", MASK.encode())
