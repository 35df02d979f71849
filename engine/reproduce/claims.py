"""Find the numbers that a README claims, and find each again in a program's output."""

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Literal

from engine.core.model import Record

_WHOLE = r"\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30}+|(?=\.\d)"
_DIGITS = rf"-?(?:{_WHOLE})(?:\.\d{{1,30}}+)?+(?:[eE][-+]?\d{{1,2}}+)?"
_NUMBER = rf"(?<![\w.])(?<!\w[-@])({_DIGITS})(?!\.?\d)(\s?%)?"
_WRAPPED = r"(?:\[|(?:tensor|array|np\.float\d+)\(\[?)?"
_OBSERVED = rf"{_WRAPPED}(\d{{1,15}}\s?/\s?[1-9]\d{{0,14}}+(?!\.\d)|{_DIGITS}|nan|-?inf)(\s?%)?"
_RATES = {
    "accuracy": "accuracy|acc",
    "f1": "f1(?:[-_ ]score)?",
    "auc": "auc|auroc",
    "error": "error(?:[-_ ]rate)?|err",
    **{name: name for name in ("precision", "recall", "bleu", "wer", "miou", "iou")},
    "map": "(?-i:mAP)",
    "success_rate": "success[-_ ]rate",
}
_METRICS = _RATES | {
    "perplexity": "perplexity|ppl",
    **{name: name for name in ("loss", "rmse", "mse", "mae", "r2", "psnr", "ssim", "fid")},
    **{name: name for name in ("reward", "score")},
}
_SPLITS = {"test": "test(?:ing)?", "val": "val(?:id(?:ation)?)?|dev", "train": "train(?:ing)?"}
_ANY = rf"(?<![a-z])(?:{'|'.join(_METRICS.values())})(?![a-z\d])"
_JOIN = r"(?:[\s:=~≈(`<>≤≥]|\b(?:of|is|was|at|reported|about|around|roughly|approximately|should|be"
_JOIN += r"|reaches|least|most|above|below|over|under|more|less|than"
_JOIN += r"|on|the|test|validation|set)\b){1,16}"
_AFTER = re.compile(rf"(?P<name>{_ANY}){_JOIN}{_NUMBER}", re.IGNORECASE)
_BEFORE = re.compile(
    rf"(?<!\d,){_NUMBER}\s(?:(?!(?:and|or|with|while|but)\s)[\w-]+\s)?(?P<name>{_ANY})", re.I
)
_SPREAD = re.compile(rf"\s?(?:±|\+/?-)\s?({_DIGITS})")
_TIMING = re.compile(r"time|elapsed|took|second|latency|speed|\beta\b|version|python", re.I)
_NO_RESULT = re.compile(r"(?i)(learning|mutation).rate|\blr\b|dropout|decay|minimum|arxiv|doi")
_UNIT = re.compile(r"\s?(?:[mµun]?s|secs?|seconds|min|it/s|[KMG]i?B|x)\b|[:/]\d")
_CHANGE = re.compile(r"\b(?:by|improve\w*|gain\w*|drop\w*|previously|baseline)\b[^.,;]*$", re.I)
_ASIDE = re.compile(
    r"(?i)(?<![a-z])(?<!after )(train(?:ing)?|baseline|expected|paper|reported|reference|target)"
    r"(?:[ _/.-][a-z\d]+){1,2}[\s\"':=]*(?:[\w.]*[(\[])*$"
)
_LONGEST_LINE = 1000
_MOST_IN_A_PARAGRAPH = 2000  # more than a whole README may have

Bound = Literal["near", "at least", "at most"]


class Claim(Record):
    line: int  # 0 where the operator gave it
    metric: str
    written: str  # the number, as it is spelt there
    is_percent: bool = False
    bound: Bound = "near"
    spread: float = 0.0
    pattern: str = ""  # of the output; the last match counts
    place: int | None = None  # or else which line of the output holds it
    labels: tuple[str, ...] = ()  # the other cells of its row

    def __str__(self) -> str:
        bound = "" if self.bound == "near" else f"{self.bound} "
        spread = f" ± {self.spread:g}" if self.spread else ""
        return f"{self.metric} {bound}{self.written}{'%' * self.is_percent}{spread}"

    def limits(self, tolerance: float) -> tuple[float | None, float | None]:
        """The widest of its rounding, its own spread and `tolerance`, a share of its value."""
        value = Decimal(self.written.replace(",", ""))
        if self.bound != "near":
            return (float(value), None) if self.bound == "at least" else (None, float(value))
        is_unit = value in (0, 1) and not self.is_percent  # "accuracy 1" does not admit 0.5
        rounding = Decimal(0 if is_unit else 5).scaleb(int(value.as_tuple().exponent) - 1)
        room = max(rounding, Decimal(str(self.spread)), abs(value) * Decimal(str(tolerance)))
        return float(value - room), float(value + room)

    def is_in(self, output: Sequence[str]) -> bool:
        return self._last(output) is not None

    def observe(self, output: Sequence[str]) -> float | None:
        """In the claim's own unit. None where it is absent, or is no finite number."""
        digits, percent = self._last(output) or ("nan", "")
        part, _, whole = digits.replace(",", "").partition("/")
        value = float(part)
        if whole and self._is_rate:
            value, percent = 100 * value / float(whole), "%"
        return self._scaled(value, bool(percent)) if math.isfinite(value) else None

    @property
    def _is_rate(self) -> bool:
        return self.metric.endswith(tuple(_RATES))

    def _last(self, output: Sequence[str]) -> tuple[str, str] | None:
        """One that is labelled as another's, such as a baseline's, counts only if all are."""
        lines = output if self.place is None else output[self.place : self.place + 1]
        pattern, aside = re.compile(self.pattern, re.IGNORECASE), None
        for line in reversed(lines):
            for found in reversed(list(pattern.finditer(line[:_LONGEST_LINE]))):
                group = 1 if found[1] else 3
                figure, start = (found[group], found[group + 1] or ""), found.start(group)
                label = _ASIDE.search(line, max(start - 80, 0), start)
                if not label or label[1].lower()[:5] in self.metric:
                    return figure
                aside = aside or figure
        return aside

    def _scaled(self, value: float, is_percent: bool) -> float:
        if not self._is_rate:
            return value
        of_100 = self.is_percent or float(self.written.replace(",", "")) > 1
        # A small percentage that is printed with no sign is taken as printed.
        if of_100 and not is_percent and value <= 1 < float(self.written.replace(",", "")):
            return round(value * 100, 12)
        return round(value / 100, 14) if not of_100 and (is_percent or value > 1) else value


def named(line: int, name: str, written: str, **more: object) -> Claim:
    """A claim that is found by its metric's name, however the output words the rest."""
    metric, split = _metric_in(name), _split_in(name)
    spelt = _METRICS[metric] if metric else re.sub(r"\\?[-_ ]", "[-_ .]", re.escape(name))
    if top := re.search(r"top[-_ ]?(\d)", name, re.IGNORECASE):
        spelt = rf"top[-_ ]?{top[1]}(?:[-_ ](?:{spelt}))?|(?:{spelt})@{top[1]}"
    word = rf"(?<![a-z])(?:{spelt})(?![a-z\d])"
    value = rf"[\s\"':=(]++(?:(?:is|of|was)\s)?{_OBSERVED}"
    pattern = rf"{word}{value}|(?<![\w.])({_DIGITS})(%)\s{word}(?![\s:=]*\d)"
    if metric and split:
        others = "|".join(sign for other, sign in _SPLITS.items() if other != split)
        this = rf"(?<![a-z])(?:{_SPLITS[split]})(?![a-z])"
        unnamed = rf"^(?!.*(?<![a-z])(?:{others})(?![a-z])).*?"
        first = rf"(?:{this}(?:(?!{others}).){{0,80}}?|{unnamed}){word}(?:[_ ]{this})?"
        pattern = rf"(?:{first}|{word}[_ ]{this}){value}"
    label = "_".join(filter(None, (top and f"top{top[1]}", split, metric))) if metric else name
    fields = {"line": line, "metric": _slug(label), "written": written, "pattern": pattern}
    return Claim.model_validate(fields | more)


def in_prose(line: int, text: str) -> Iterator[Claim]:
    found: dict[int, Claim] = {}
    for pattern, group in ((_AFTER, 2), (_BEFORE, 1)):
        for match in islice(pattern.finditer(text), _MOST_IN_A_PARAGRAPH):
            (start, end), percent = match.span(group), match[group + 1]
            lead = re.split(r"[.;,]\s|\d%?\s", text[max(start - 60, 0) : start])[-1]
            is_count = not (percent or "." in match[group])
            if is_count or _UNIT.match(text, end) or _CHANGE.search(lead):
                continue
            tail = re.split(r"[.;,]\s|\band\b|\d", text[match.end() : match.end() + 30])[0]
            around = f"{lead} {text[match.start() : start]} {text[end : match.end()]} {tail}"
            top = re.search(r"top[-_ ]?\d", text[max(match.start() - 7, 0) : match.end()], re.I)
            name = f"{top[0] if top else ''} {_split_in(around)} {match['name']}"
            spread = _SPREAD.match(text, end + len(percent or ""))
            claim = named(
                line + text.count("\n", 0, start),
                name,
                match[group],
                is_percent=bool(percent),
                bound=_bound(lead),
                spread=abs(float(spread[1].replace(",", ""))) if spread else 0.0,
            )
            found.setdefault(start, claim)
    yield from (found[start] for start in sorted(found))


def in_row(line: int, cells: Sequence[tuple[str, str]]) -> Iterator[Claim]:
    labels = tuple(text for _, text in cells if text and not re.search(_NUMBER, text))
    for column, text in cells:
        within = [claim.model_copy(update={"labels": labels}) for claim in in_prose(line, text)]
        name = next((each for each in (column, cells[0][1]) if _metric_in(each)), "")
        number = re.match(rf"(?:[~≈≤≥]|[<>]=?)?\s?{_NUMBER}", text)
        if within or not (name and number) or _UNIT.match(text, number.end()):
            yield from within
            continue
        spread = _SPREAD.match(text, number.end())
        yield named(
            line,
            name,
            number[1],
            is_percent=bool(number[2]) or "%" in name,
            bound=_bound(text[: number.start(1)]),
            spread=abs(float(spread[1].replace(",", ""))) if spread else 0.0,
            labels=labels if name == column else (column,),
        )


def in_output(line: int, text: str) -> Iterator[Claim]:
    """Of a line that the README shows as printed. Numbers before its first claim must recur."""
    if len(text) > _LONGEST_LINE:
        return
    has_metric, pattern, at, is_key = bool(_metric_in(text)), r"^\W*?", 0, True
    for match in re.finditer(_NUMBER, text):
        gap, at = text[at : match.start()], match.end()
        label = re.split(r"[|,;]|\.\s", gap.rstrip(" :=("))[-1]
        words = (re.escape(word) for word in gap.split())
        pattern += r"\s*" + r"\s*".join(words) + r"\s*"
        is_figure = not (re.fullmatch(r"[-\d,]+", match[1]) or _NO_RESULT.search(label))
        is_timing = bool(_TIMING.search(label) or _UNIT.match(text, at))
        is_labelled = is_figure and re.search(r"[a-z]\s?[:=]\s*$", gap, re.IGNORECASE)
        if not is_timing and (_metric_in(label) if has_metric else is_labelled):
            split = _split_in(label) or _split_in(text[:at])
            metric = f"{split} {_metric_in(label)}" if has_metric else label
            yield Claim(
                line=line,
                metric=_slug(metric),
                written=match[1],
                is_percent=bool(match[2]),
                pattern=pattern + _OBSERVED,
            )
            is_key = False
        pattern += re.escape(match[1]) if is_key and not is_timing else rf"(?:{_DIGITS}|nan|-?inf)"
        pattern += r"(?:\s?%)?(?!\.?\d)"


def in_comment(line: int, comment: str, place: int) -> Iterator[Claim]:
    """Of a `print` in an example, such as `# prints 24.7`."""
    if match := re.match(rf"#\s*(?:prints?|outputs?|[-=]>)?:?\s*{_NUMBER}(?!\s?[a-z])", comment):
        pattern = rf"^\D*?{_OBSERVED}"
        yield Claim(line=line, metric="printed", written=match[1], pattern=pattern, place=place)


def _metric_in(text: str) -> str:
    found = re.search(_ANY, text, re.IGNORECASE)
    names = (
        name for name, sign in _METRICS.items() if found and re.fullmatch(sign, found[0], re.I)
    )
    return next(names, "accuracy" if re.fullmatch(r"(?i)top[-_ ]?\d\W*", text) else "")


def _split_in(text: str) -> str:
    """The last that it names. "After training" names none."""
    signs = "|".join(f"(?P<{name}>{sign})" for name, sign in _SPLITS.items())
    found = re.finditer(rf"(?<![a-z])(?<!after )(?:{signs})(?![a-z])", text, re.IGNORECASE)
    return str([None, *(match.lastgroup for match in found)][-1] or "")


def _bound(lead: str) -> Bound:
    if re.search(r"(?i)(at least|above|over|more than|>=?|≥)\s*$", lead):
        return "at least"
    return (
        "at most" if re.search(r"(?i)(at most|below|under|less than|<=?|≤)\s*$", lead) else "near"
    )


def _slug(text: str) -> str:
    return re.sub(r"[^a-z\d]+", "_", text.lower()).strip("_")[-40:] or "value"
