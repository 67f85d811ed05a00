"""The condition language, read by recursive descent and interpreted directly from the manual.

It shares no code with the package, and leaves out `commands()` and the step limit. A tree is a
tuple that starts with its form. A test gives True, False or UNSURE.
"""

import json
import math
import operator
import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from fractions import Fraction
from functools import cache

# A path that leads nowhere, a fact that never happened, and a value that cannot be read.
MISSING, ABSENT, UNSURE = object(), object(), object()
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
WORDS = ["in", "contains", "icontains", "starts_with", "ends_with", "mentions", "matches", "inside"]
TOKEN = re.compile(
    r'"(?:[^"\\]|\\.)*"|(?<![\w.])-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|\w[\w-]*|[=!<>]=|\S'
)


class Reader:
    def __init__(self, text):
        self.tokens, self.at = [*TOKEN.findall(text), ""], 0

    def take(self, *wanted):
        """The next token if it is one of those wanted, or whatever it is if none is named."""
        token = self.tokens[self.at]
        if wanted and token not in wanted:
            return None
        self.at += 1
        return token

    def closed_by(self, token, tree):
        assert self.take() == token, self.tokens
        return tree

    def chain(self, operators, operand):
        tree = operand()
        while word := self.take(*operators):
            tree = (word, tree, operand())
        return tree

    def expression(self):
        return self.chain(["or"], lambda: self.chain(["and"], self.test))

    def test(self):
        left = self.total()
        negation = "not " if self.take("not") else ""
        if word := self.take("exists", "missing"):
            return (negation + word, left)
        word = self.take("==", "!=", *ORDERINGS, *WORDS)
        return (negation + word, left, self.total()) if word else left

    def total(self):
        return self.chain("+-", lambda: self.chain("*", self.atom))

    def atom(self):
        token = self.take()
        if token == "(":
            return self.closed_by(")", self.expression())
        if token == "[":
            return self.listed("list", "]")
        if token == "{":
            return ("literal", self.members())
        if token in ("true", "false", "null") or token[0] in '"-0123456789':
            return ("literal", json.loads(token))
        tree = self.listed(token, ")") if self.take("(") else ("name", token)
        keys = []
        while self.take("."):
            key = self.take()
            keys.append(json.loads(key) if key[0] == '"' else key)
        return ("path", tree, keys) if keys else tree

    def members(self):
        start, depth = self.at - 1, 1
        while depth:
            depth += {"{": 1, "}": -1}.get(self.take(), 0)
        return json.loads("".join(self.tokens[start : self.at]))

    def listed(self, name, closer):
        """What brackets hold: a loop, or values between commas."""
        items = []
        while not self.take(closer):
            items.append(self.expression())
            if loops := self.loops():
                return self.closed_by(closer, (name, items[0], loops))
            self.take(",")
        return ("items", items) if name == "list" else ("call", name, items)

    def loops(self):
        found = []
        while self.take("for"):
            variable = self.closed_by("in", self.take())
            found.append((variable, self.total(), self.expression() if self.take("if") else None))
        return found


@cache
def read(text):
    reader = Reader(text)
    return reader.closed_by("", reader.expression())


def names(tree):
    """Every field, fact, variable and function that a tree names."""
    if not isinstance(tree, (tuple, list)) or not tree or tree[0] == "literal":
        return set()
    own = {tree[1]} if isinstance(tree, tuple) and tree[0] in ("name", "call") else set()
    return own.union(*map(names, tree))


@dataclass(frozen=True)
class Scope:
    """What a condition sees. `facts` maps each name to a function of the fact's key."""

    fields: dict
    closely: bool = False
    cwd: object = None
    facts: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)


def either(answers):
    return combined(answers, True)


def both(answers):
    return combined(answers, False)


def combined(answers, winner):
    result = not winner
    for answer in answers:
        if answer is winner:
            return winner
        result = UNSURE if answer is UNSURE else result
    return result


def negated(answer):
    return answer if answer is UNSURE else not answer


def among(marker, values):
    return any(each is marker for each in values)


def is_number(value):
    return type(value) in (int, float, Fraction) and value == value


def exact(number):
    """The decimal that a number prints as."""
    return Fraction(repr(number)) if type(number) is float and math.isfinite(number) else number


def same(a, b):
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    kinds_agree = isinstance(a, bool) == isinstance(b, bool)
    return kinds_agree and (exact(a) == exact(b) or (a != a and b != b))


def decoded(value):
    """What a JSON text stands for. Any other value stands for itself."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


def alike(a, b):
    return same(decoded(a), b) or same(a, decoded(b))


def equal(a, b, closely):
    return same(a, b) or (UNSURE if closely and alike(a, b) else False)


def gap(values, scope):
    """What becomes of a function of these values if one is no value, or else None."""
    if among(ABSENT, values):
        return ABSENT
    if among(MISSING, values):
        return UNSURE if scope.closely else MISSING
    return UNSURE if among(UNSURE, values) else None


def holds(tree, scope):
    form, *parts = tree
    if form in ("or", "and"):
        return combined((holds(part, scope) for part in parts), form == "or")
    if form in ("any", "all"):
        return quantified(form == "any", *parts, scope)
    word = form.removeprefix("not ")
    values = [value_of(parts[0], scope)]
    values += [(members_of if form in WORDS else value_of)(part, scope) for part in parts[1:]]
    if word in ("exists", "missing"):
        there = UNSURE if values[0] is UNSURE else gap(values, scope) is None
        return there if form in ("exists", "not missing") else negated(there)
    missing_is_false = form in ("==", "in") or not scope.closely
    if among(ABSENT, values) or (missing_is_false and among(MISSING, values)):
        return False
    if gap(values, scope):
        return UNSURE
    answer = compared(word, *values, parts[1], scope)
    return answer if word == form else negated(answer)


def members_of(tree, scope):
    """What a word tests against. A written list does without what is missing or absent."""
    if tree[0] == "items":
        values = [value_of(each, scope) for each in tree[1]]
        gaps = [gap([each], scope) for each in values]
        return UNSURE if UNSURE in gaps else values if None in gaps or not gaps else gaps[0]
    return value_of(tree, scope)


def compared(word, x, y, written, scope):
    if word in ("==", "!="):
        answer = equal(x, y, scope.closely)
        return answer if word == "==" else negated(answer)
    if word in ORDERINGS:
        fit = (is_number(x) and is_number(y)) or (isinstance(x, str) and isinstance(y, str))
        answer = ORDERINGS[word](exact(x), exact(y)) if fit else UNSURE
        are_texts = all(isinstance(v, str) and re.fullmatch(r"-?\d+(\.\d+)?", v) for v in (x, y))
        misleads = scope.closely and are_texts and ORDERINGS[word](float(x), float(y)) != answer
        return UNSURE if misleads else answer
    if word == "in":
        fit = isinstance(y, (list, dict))
        return either(equal(x, each, scope.closely) for each in y) if fit else UNSURE
    if word in ("matches", "inside") and not isinstance(x, str):
        return UNSURE
    return either(
        UNSURE if needle is UNSURE else text_test(word, x, needle, scope)
        for needle in needles(word, y, written)
    )


def needles(word, y, written):
    """The texts to look for. Only brackets in the policy make a list mean any of them."""
    if written[0] == "items":
        pairs = zip(y, written[1], strict=True)
        return [needle(each, part) for each, part in pairs if not among(each, [MISSING, ABSENT])]
    if isinstance(y, list) and (written[0] == "list" or word in ("matches", "inside")):
        return [needle(each, written) for each in y]
    return [needle(y, written)]


def needle(y, written):
    return y if isinstance(y, str) and (y or written[0] == "literal") else UNSURE


def as_text(value):
    if isinstance(value, str):
        return value
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=printed)


def printed(fraction):
    return int(fraction) if fraction.denominator == 1 else float(fraction)


def text_test(word, x, y, scope):
    if word == "inside":
        return inside(x, y, scope.cwd)
    if word == "mentions":
        return any(mentions(as_text(each), y) for each in (x if isinstance(x, list) else [x]))
    text = as_text(x)
    return {
        "contains": lambda: y in text,
        "icontains": lambda: y.casefold() in text.casefold(),
        "starts_with": lambda: text.startswith(y),
        "ends_with": lambda: text.endswith(y),
        "matches": lambda: fits(text, y),
    }[word]()


def mentions(text, word):
    text, word = text.casefold(), word.casefold()
    starts = [at for at in range(len(text) + 1) if text.startswith(word, at)]
    return any(
        not touches(text[:at][::-1]) and not touches(text[at + len(word) :]) for at in starts
    )


def touches(beyond):
    nearest = beyond.removeprefix(".")[:1]
    return nearest.isalnum() or nearest in ("_", "-")


def fits(text, glob):
    if glob[:1] == "*":
        return any(fits(text[at:], glob[1:]) for at in range(len(text) + 1))
    if not text or not glob:
        return text == glob
    return glob[0] in ("?", text[0]) and fits(text[1:], glob[1:])


def inside(path, directory, cwd):
    if not path or "$" in path or "`" in path:
        return UNSURE
    below, above = steps(path, cwd), steps(directory, cwd)
    return UNSURE if among(UNSURE, [below, above]) else below[: len(above)] == above


def steps(path, cwd):
    """A file path as its root and the names below it."""
    if not path.startswith(("/", "~")):
        return steps(f"{cwd}/{path}", None) if isinstance(cwd, str) and cwd else UNSURE
    root, *rest = path.split("/")
    found = [root]
    for name in rest:
        if name == ".." and found == [root] and root:
            return UNSURE  # nobody knows what lies above a home directory
        if name == "..":
            found = found[:-1] or found
        elif name not in ("", "."):
            found.append(name)
    return found


def rounds(loops, scope):
    """Each (scope, whether its filters hold). A loop over no list gives (the gap, filters)."""
    if not loops:
        yield scope, True
        return
    (variable, source, wanted), *rest = loops
    elements = value_of(source, scope)
    if not isinstance(elements, list):
        yield gap([elements], scope) or UNSURE, True
        return
    for element in elements:
        inner = replace(scope, variables=scope.variables | {variable: element})
        if (kept := holds(wanted, inner) if wanted else True) is not False:
            yield from ((each, both([kept, also])) for each, also in rounds(rest, inner))


def quantified(winner, body, loops, scope):
    def answer(inner, kept):
        if not isinstance(inner, Scope):
            return UNSURE if inner is UNSURE else False
        found = holds(body, inner)
        return UNSURE if kept is UNSURE and found is winner else found

    return combined((answer(*each) for each in rounds(loops, scope)), winner)


def collected(form, body, loops, scope):
    def element(inner, kept):
        if not isinstance(inner, Scope):
            return inner
        if form == "count":
            counts = holds(body, inner) if kept is True else UNSURE
            return counts if counts is UNSURE else int(counts)
        return value_of(body, inner) if kept is True else UNSURE

    values = [element(*each) for each in rounds(loops, scope)]
    return gap(values, scope) or (values if form == "list" else added(values))


def added(values):
    return sum(map(exact, values)) if all(map(is_finite, values)) else UNSURE


def is_finite(value):
    return is_number(value) and abs(value) != math.inf


def value_of(tree, scope):
    form, *parts = tree
    if form == "literal":
        return parts[0]
    if form == "name":
        return named(parts[0], scope)
    if form == "path":
        return follow(value_of(parts[0], scope), parts[1], scope.closely)
    if form in ("list", "sum", "count"):
        return collected(form, *parts, scope)
    values = [value_of(part, scope) for part in (parts if form in ARITHMETIC else parts[-1])]
    if form == "call" and parts[0] in scope.facts:
        return recalled(parts[0], values, scope)
    if lack := gap(values, scope):
        return lack
    if form in ARITHMETIC:
        return ARITHMETIC[form](*map(exact, values)) if all(map(is_finite, values)) else UNSURE
    return values if form == "items" else applied(parts[0], values)


def named(name, scope):
    if name in scope.variables:
        return scope.variables[name]
    if name in scope.facts:
        return scope.facts[name]([])
    value = scope.fields.get(name, MISSING)
    unreadable = name == "arguments" and value is not MISSING and not isinstance(value, dict)
    return UNSURE if unreadable else value


def recalled(name, key, scope):
    lack = gap([MISSING if part is None else part for part in key], scope)
    return lack or scope.facts[name](key)


def follow(value, keys, closely):
    for key in keys:
        if value is UNSURE or value is ABSENT:
            return value
        if isinstance(value, str) and value.strip()[:1] == "{":
            return UNSURE
        if closely and isinstance(value, list):
            return UNSURE
        value = value.get(key, MISSING) if isinstance(value, dict) else MISSING
    return value


def instant(text):
    """The seconds since the year 1, and whether the text has a zone; None if it is no instant."""
    shape = r"(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d:\d\d)(\.\d+)?([Zz]|([-+])(\d\d):(\d\d))?"
    if not (found := re.fullmatch(shape, text)):
        return None
    day, time, fraction, zone, sign, hours, minutes = found.groups()
    try:
        since = datetime.fromisoformat(f"{day}T{time}") - datetime.min
    except ValueError:
        return None
    offset = int(f"{sign}1") * (int(hours) * 3600 + int(minutes) * 60) if sign else 0
    return since.days * 86400 + since.seconds + Fraction(fraction or 0) - offset, bool(zone)


def seconds(start, end):
    start, end = instant(start), instant(end)
    return end[0] - start[0] if start and end and start[1] == end[1] else UNSURE


def hosts(text):
    link = r"(?:https?://(?:[^\s/?#\\]*@)?|(?<![\w-])(?=www\.))([\w-]+(?:\.[\w-]+)*)"
    return re.findall(link, text.lower())


FUNCTIONS = {
    "len": ((str, list, dict), len),
    "keys": (dict, list),
    "values": (dict, lambda members: list(members.values())),
    "lower": (str, str.lower),
    "first": (list, lambda elements: elements[0] if elements else MISSING),
    "last": (list, lambda elements: elements[-1] if elements else MISSING),
    "seconds": (str, seconds),
    "hosts": (str, hosts),
}


def applied(name, values):
    kinds, function = FUNCTIONS[name]
    return function(*values) if all(isinstance(each, kinds) for each in values) else UNSURE
