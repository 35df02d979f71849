"""Score a keyword policy: `score.py METRIC=FILE ... --WORD SIDE ... --bias N`.

Each file has a label, a tab and a sentence on every line. All of the sentences are model-written.
"""

import re
import sys

SIDES = {"positive": 1, "negative": -1, "off": 0}


def accuracy(lines: list[str], weights: dict[str, int], bias: int) -> float:
    """A sentence that sums to 0 is undecided, and earns what a coin would: a half."""
    halves = 0
    for line in lines:
        label, sentence = line.split("\t")
        words = set(re.findall("[a-z]+", sentence.lower()))
        margin = SIDES[label] * (bias + sum(weights.get(word, 0) for word in words))
        halves += (margin > 0) + (margin >= 0)
    return halves / (2 * len(lines))


def main(arguments: list[str]) -> None:
    splits: dict[str, str] = {}
    options: dict[str, str] = {}
    words = iter(arguments)
    for word in words:
        name, equals, value = word.removeprefix("--").partition("=")
        (options if word.startswith("--") else splits)[name] = value if equals else next(words)
    bias = int(options.pop("bias", 0))
    weights = {word: SIDES[side] for word, side in options.items()}
    scores = []
    for metric, path in splits.items():
        with open(path, encoding="utf-8-sig") as file:  # noqa: PTH123  pathlib is slow to import
            lines = [line for line in file if line.strip()]
        scores.append(f'"{metric}": {accuracy(lines, weights, bias)}')
    print(f"{{{', '.join(scores)}}}")


if __name__ == "__main__":
    main(sys.argv[1:])
