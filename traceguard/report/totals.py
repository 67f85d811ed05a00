"""Totals by rule, over many runs."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from traceguard.core.codes import Code
from traceguard.core.redaction import line_start, mask_rule_id, printable, shown
from traceguard.core.spelling import alike_tool, is_typo_of
from traceguard.engine.evaluation import Evaluation
from traceguard.language.rules import Rule
from traceguard.report.document import Coverage, MaskedViolation

_WIDEST_ID = 60


class JudgedRun(NamedTuple):
    """One run."""

    case: Hashable
    entries: Sequence[MaskedViolation]
    coverage: Coverage
    remark: str = ""
    """How its violations are to be taken, such as `expected`."""


class RuleTotal(NamedTuple):
    rule: str
    violations: int
    runs: int
    cases: int
    tested: int
    """How many runs put it to the test."""
    remarks: tuple[str, ...]
    """Safe to print, as is the description."""
    description: str

    @property
    def numbers(self) -> tuple[int, int, int, int]:
        return self.violations, self.runs, self.cases, self.tested


def coverage_of(evaluation: Evaluation) -> Coverage:
    """A ban or a budget needs no event to set it off, so every run puts it to the test."""
    rules = evaluation.index.program.rules if evaluation.position else ()
    always = {rule.id for rule in rules if not rule.predicate.tested_by}
    return Coverage(frozenset(always | evaluation.tested_rules()), frozenset(evaluation.tools))


def rule_totals(rules: Iterable[Rule], judged: Sequence[JudgedRun]) -> tuple[RuleTotal, ...]:
    """The most violations first, then by id. Rules of several policies that share an id are one."""
    found: dict[str | None, list[tuple[int, MaskedViolation]]] = defaultdict(list)
    for number, each in enumerate(judged):
        for entry in each.entries:
            found[entry.rule].append((number, entry))
    tested = Counter(rule for each in judged for rule in each.coverage.tested)
    tools = {tool for each in judged for tool in each.coverage.tools}
    totals = []
    for rule in {mask_rule_id(rule.id): rule for rule in rules}.values():
        own = found[name := mask_rule_id(rule.id)]
        runs = {number for number, _ in own}
        kinds = Counter(_kind(entry, judged[number]) for number, entry in own)
        remarks = (
            *["advisory"] * rule.advisory,
            *(f"{count} {kind}" for kind, count in sorted(kinds.items()) if kind),
            *([] if tested[rule.id] else ["never tested"]),
            *_misspellings(rule, tools, is_suspect=not tested[rule.id]),
        )
        counts = len(own), len(runs), len({judged[run].case for run in runs}), tested[rule.id]
        totals.append(RuleTotal(name, *counts, remarks, rule.description_text()))
    return tuple(sorted(totals, key=lambda total: (-total.violations, total.rule)))


def _kind(entry: MaskedViolation, run: JudgedRun) -> str:
    return "undecided" if entry.code == Code.UNDECIDED else run.remark


def _misspellings(rule: Rule, tools: Set[str], is_suspect: bool) -> Iterator[str]:
    """Clean runs never call a forbidden tool, so only a plain slip is doubted in a tested rule."""
    others = tools - rule.tool_names()
    for name in sorted(rule.tool_names() - tools):
        slip = min((tool for tool in others if is_typo_of(name, tool)), default=None)
        if alike := slip or (is_suspect and alike_tool(name, others)):
            yield f"it says '{shown(name)}', and the traces have '{shown(alike)}'"


def headings(runs: str) -> tuple[str, ...]:
    """`runs` is the word for them."""
    return "rule", "violations", runs, "cases", "tested"


def table_lines(totals: Sequence[RuleTotal], runs: str) -> Iterator[str]:
    first, *titles = headings(runs)
    names = [line_start(printable(total.rule)) for total in totals]
    width = min(max(map(len, [first, *names])), _WIDEST_ID)
    yield "  ".join([first.ljust(width), *titles])
    for name, total in zip(names, totals, strict=True):
        numbers = (str(n).rjust(len(title)) for n, title in zip(total.numbers, titles, strict=True))
        yield "  ".join([name.ljust(width), *numbers, "; ".join(total.remarks)]).rstrip()
