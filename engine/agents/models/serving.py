"""A local model's own process. It answers each line of JSON with one, and ends with its input."""

import hashlib
import json
import os
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from engine.agents.models.decoding import CutOffError, Vocabulary, Writer

_NAME_FIX = "check the name or folder, model.revision and the network"


class RefusedError(Exception):
    """Its arguments are the cause and the fix."""


class Loaded:
    def __init__(self, name: str, revision: str, device: str, dtype: str) -> None:
        import torch

        try:
            torch.zeros(1, device=device).item()
        except Exception as error:
            raise RefusedError(f"no device {device} ({error})", "change model.device") from error
        import transformers

        try:
            self.revision = _revision(name, revision)
            # Neither a repository's code nor a pickle is ever run.
            source = {"revision": self.revision, "trust_remote_code": False}
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
            self._model = transformers.AutoModelForCausalLM.from_pretrained(
                name, dtype=dtype, use_safetensors=True, **source
            ).to(device)
        except Exception as error:
            raise RefusedError(f"it cannot be loaded ({error})", _NAME_FIX) from error
        if not self._tokenizer.chat_template:
            raise RefusedError("it has no chat template", "use an instruction-tuned model")
        self.dtype = str(self._model.dtype).removeprefix("torch.")
        self._vocabulary = Vocabulary(self._pieces())
        self._cache, self._cached = transformers.DynamicCache(), list[int]()
        self._logits_after(self._encode("a"))  # one that cannot run must show it now

    def answer(self, messages: Any, schema: Any, sampling: dict[str, Any]) -> dict[str, Any]:
        text = self._tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
        prompt = self._encode(text)
        window = getattr(self._model.config, "max_position_embeddings", sys.maxsize)
        if len(prompt) >= window:
            said = f"the prompt has {len(prompt):,} tokens, and it reads {window:,}"
            raise RefusedError(said, "lower model.context_characters")
        most, is_cut = min(sampling["max_tokens"], window - len(prompt)), False
        writer = Writer(
            self._vocabulary,
            self._encode,
            lambda ids: self._logits_after(prompt + ids),
            sampling | {"max_tokens": most},
        )
        try:
            writer.write(schema)
        except CutOffError:
            is_cut = True
        written = most if is_cut else min(len(self._encode(writer.text)), most)
        return {"text": writer.text, "tokens": len(prompt) + written, "is_cut": is_cut}

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def _logits_after(self, ids: list[int]) -> Any:
        """Only what differs from the last pass is computed, from one request to the next too."""
        import torch

        same = min(len(os.path.commonprefix([self._cached, ids])), len(ids) - 1)  # noqa: RUF071
        with torch.inference_mode():
            self._cache.crop(same - len(self._cached))
            fresh = torch.tensor([ids[same:]], device=self._model.device)
            output = self._model(fresh, cache=self._cache, use_cache=True, logits_to_keep=1)
        self._cached = ids
        return output.logits[0, -1].float().cpu().numpy()

    def _pieces(self) -> list[str]:
        """Each is read after another token, as some tokenizers drop a first space."""
        tokenizer, first = self._tokenizer, self._encode("a")
        count = min(len(tokenizer), self._model.get_input_embeddings().num_embeddings)
        plainly = {"clean_up_tokenization_spaces": False}
        texts = tokenizer.decode([[*first, n] for n in range(count)], **plainly)
        skip, special = len(tokenizer.decode(first)), tokenizer.added_tokens_decoder
        is_special = {n for n, token in special.items() if token.special}
        return ["" if n in is_special else text[skip:] for n, text in enumerate(texts)]


def _revision(name: str, asked: str) -> str:
    """A repository's commit, or the hash of a folder's weights and settings."""
    if not (folder := Path(name)).is_dir():
        from transformers.utils import cached_file

        return Path(cached_file(name, "config.json", revision=asked)).parent.name
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in (".safetensors", ".json", ".jinja", ".model"):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # libraries print
    lines = SimpleQueue[str]()

    def read() -> None:
        for line in sys.stdin:
            lines.put(line)
        os._exit(0)  # even in the middle of a download or an answer

    threading.Thread(target=read, daemon=True).start()
    loaded = None
    reply: dict[str, Any]
    while given := json.loads(lines.get()):
        try:
            if loaded:
                reply = loaded.answer(**given)
            else:
                loaded = Loaded(**given)
                reply = {"revision": loaded.revision, "dtype": loaded.dtype}
        except RefusedError as error:
            reply = {"refused": error.args}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
