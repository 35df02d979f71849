"""Let a model write JSON that fits a schema. Wherever the schema leaves a choice, it chooses."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

Schema = Mapping[str, Any]
Ids = NDArray[np.int64]

LONGEST_TEXT = 400
"""Characters of a string."""

MOST_ITEMS = 2

_MOST_DIGITS = 4  # after any that its bounds need
_PLAIN = re.compile(r'(?:[^"\\\x00-\x1f\ufffd]|\\["\\nt])*\\?')
_NUMERAL = re.compile(r" (-?)(?:(0|[1-9]\d*)(\.\d*)?)?")
_FAR = Decimal(10) ** 15


class CutOffError(Exception):
    """It has written as many tokens as it may."""


class Vocabulary:
    """`pieces` is the text of each token, and is empty for a special one."""

    def __init__(self, pieces: Sequence[str]) -> None:
        def those(fits: Callable[[str], object]) -> Ids:
            return np.array([n for n, p in enumerate(pieces) if p and fits(p)], dtype=np.int64)

        self.pieces = pieces
        self.numeric = those(re.compile(r" ?-?[0-9.]*").fullmatch)
        self.plain = those(_PLAIN.fullmatch)
        self.escaped = those(lambda piece: _PLAIN.fullmatch("\\" + piece))
        self.after_text = those(re.compile(r'\.?"').match)
        self.after_value = those(re.compile(r"[,}\]]").match)


class Writer:
    """One answer. `logits_after` takes the tokens that are written so far."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        encode: Callable[[str], list[int]],
        logits_after: Callable[[list[int]], NDArray[np.float32]],
        sampling: Mapping[str, Any],
    ) -> None:
        self.text = ""
        self._vocabulary, self._encode, self._logits_after = vocabulary, encode, logits_after
        self._sampling, self._random = sampling, np.random.default_rng(sampling["seed"])

    def write(self, schema: Schema, lead: str = "") -> None:
        """Raises `CutOffError`. `lead` is the space before it, which a token may include."""
        kind = schema.get("type")
        if "anyOf" in schema:
            kinds = [each.get("type") for each in schema["anyOf"]]
            self.write(schema["anyOf"][kinds.index("string") if "string" in kinds else 0], lead)
        elif "enum" in schema or kind == "boolean":
            values = schema.get("enum", (True, False))
            self._choose([lead + json.dumps(value, ensure_ascii=False) for value in values])
        elif kind == "object":
            self._object(schema, lead)
        elif kind == "array":
            self._array(schema, lead)
        elif kind in ("number", "integer"):
            self._number(schema)
        else:
            self._string(min(schema.get("maxLength", LONGEST_TEXT), LONGEST_TEXT), lead)

    def _object(self, schema: Schema, lead: str) -> None:
        """Required keys keep their order. Any other may come until the next of those."""
        self.text += lead + "{"
        left, required = list(schema.get("properties", ())), schema.get("required", ())
        count = 0
        while left and count < schema.get("maxProperties", len(left) + count):
            due = next((name for name in left if name in required), None)
            names = left[: left.index(due) + 1] if due else left
            may_end = not due and count >= schema.get("minProperties", 0)
            keys = [f"{', ' * bool(count)}{json.dumps(n, ensure_ascii=False)}:" for n in names]
            if (index := self._choose(keys + ["}"] * may_end)) == len(names):
                return
            name, count = names[index], count + 1
            left = left[index + 1 :] if name == due else [each for each in left if each != name]
            self.write(schema["properties"][name], " ")
        self.text += "}"

    def _array(self, schema: Schema, lead: str) -> None:
        self.text += lead + "["
        for count in range(min(schema.get("maxItems", MOST_ITEMS), MOST_ITEMS)):
            if count and self._choose([",", "]"]):
                return
            self.write(schema.get("items", {}), " " * bool(count))
        self.text += "]"

    def _choose(self, options: Sequence[str]) -> int:
        """Token by token, as the tokenizer spells each. Only a fork costs a pass of the model."""
        paths = {n: self._encode(self.text + option) for n, option in enumerate(options)}
        depth = 0
        while len(paths) > 1 and depth < max(map(len, paths.values())):
            steps = {n: path[depth] if depth < len(path) else None for n, path in paths.items()}
            if len(forks := set(steps.values())) > 1:
                going = np.array(sorted(step for step in forks if step is not None))
                ends = self._vocabulary.after_value if None in forks else going[:0]
                step = self._draw(next(iter(paths.values()))[:depth], going, ends)
                paths = {n: path for n, path in paths.items() if steps[n] == step}
            depth += 1
        self.text += options[index := min(paths)]
        return index

    def _number(self, schema: Schema) -> None:
        pieces, ids, said = self._vocabulary.pieces, self._encode(self.text), ""
        numeric, numbers = self._vocabulary.numeric, Numbers(schema)
        while len(going := numeric[[numbers.may_begin(said + pieces[n]) for n in numeric]]):
            ends = self._vocabulary.after_value if numbers.holds(said) else going[:0]
            if (step := self._draw(ids, going, ends)) is None:
                break
            ids, said = [*ids, step], said + pieces[step]
        self.text += said

    def _string(self, most: int, lead: str) -> None:
        self.text += lead + '"'
        words, ids, said = self._vocabulary, self._encode(self.text), ""
        while (is_open := (len(said) - len(said.rstrip("\\"))) % 2) or len(said) < most:
            going = words.escaped if is_open else words.plain
            step = self._draw(ids, going, going[:0] if is_open or not said else words.after_text)
            if step is None:
                break
            ids, said = [*ids, step], said + words.pieces[step]
            if len(said) >= most:
                said = json.dumps(_unescaped(said)[:most], ensure_ascii=False)[1:-1]
                break
        self.text += said + '"'

    def _draw(self, ids: list[int], going: Ids, ends: Ids) -> int | None:
        """One of `going`, or None for any of `ends`, from the model's own odds among them."""
        if len(going) == 1 and not len(ends):
            return int(going[0])
        if len(ids) >= self._sampling["max_tokens"]:
            raise CutOffError
        logits = self._logits_after(ids)[np.concatenate((going, ends))].astype(np.float64)
        index = int(logits.argmax())
        if temperature := self._sampling["temperature"]:
            odds = np.exp((logits - logits[index]) / temperature)
            order = np.argsort(-odds)
            total = np.cumsum(odds[order])
            kept = total[np.searchsorted(total, self._sampling["top_p"] * total[-1])]
            index = int(order[np.searchsorted(total, self._random.random() * kept)])
        return int(going[index]) if index < len(going) else None


class Numbers:
    """Those of a schema, as a space and plain decimals."""

    def __init__(self, schema: Schema) -> None:
        low = schema.get("minimum", schema.get("exclusiveMinimum", -_FAR))
        high = schema.get("maximum", schema.get("exclusiveMaximum", _FAR))
        self._low, self._high = Decimal(str(low)), Decimal(str(high))
        needed = (-int(end.normalize().as_tuple().exponent) for end in (self._low, self._high))
        self._places = 0 if schema["type"] == "integer" else max(0, *needed) + _MOST_DIGITS

    def holds(self, text: str) -> bool:
        return text[-1:].isdigit() and self._low <= Decimal(text) <= self._high

    def may_begin(self, text: str) -> bool:
        """Whether more characters, or none, would make it one."""
        if not (found := _NUMERAL.fullmatch(text)):
            return False
        sign, whole, fraction = found.groups()
        if whole is None:
            return not sign or self._low < 0
        if fraction and (len(fraction) - 1 > self._places or not self._places):
            return False
        low, high = (-self._high, -self._low) if sign else (self._low, self._high)
        start = Decimal(whole + (fraction or ""))
        width = Decimal(10) ** (1 - len(fraction or "."))
        grain = Decimal(10) ** -self._places
        low = max(low, grain * bool(sign))  # there is no -0
        for scale in (10**n for n in range(1 if fraction or whole == "0" else 16)):
            if max(start * scale, low) <= min((start + width) * scale - grain, high):
                return True
        return False


def _unescaped(said: str) -> str:
    """Without an escape that it had only begun."""
    is_open = (len(said) - len(said.rstrip("\\"))) % 2
    return str(json.loads(f'"{said[: len(said) - is_open]}"'))
