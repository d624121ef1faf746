"""VNN-LIB properties: linear constraints on inputs X_i and outputs Y_i, joined by and and or.

A property describes the unsafe case. It is expanded into boxes, each with its unsafe outputs.
"""

import gzip
import math
import re
import zlib
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np

from steerproof.errors import InputError
from steerproof.prove.query import Query, any_of

MAX_BYTES = 50_000_000
MAX_CASES = 10_000
MAX_VALUES = 20_000_000  # in all boxes and clauses together
TOKEN = re.compile(r"[()]|[^\s()]+")
VARIABLE = re.compile(r"([XY])_(\d{1,9})")
IGNORED = ("set-logic", "set-info", "set-option", "check-sat", "get-model", "exit")
CONSTANT = "", 0

Variable = tuple[str, int]
Sum = dict[Variable, float]  # as a constraint: the sum is at most 0
Cases = list[list[Sum]]  # any of these conjunctions


class Malformed(ValueError):
    pass


def read_property(path: Path, inputs: int, outputs: int) -> list[Query]:
    """The property's queries, with flat boxes, for a network with this many inputs and outputs."""
    try:
        with path.open("rb") as file:
            is_packed = file.peek(2)[:2] == b"\x1f\x8b"
            content = (gzip.open(file) if is_packed else file).read(MAX_BYTES + 1)  # noqa: SIM115
        if len(content) > MAX_BYTES:
            raise Malformed(f"it is over the limit of {MAX_BYTES // 10**6} MB")
        commands = parse(content.decode("utf-8-sig", "replace"))
        return queries(assertions(commands, {"X": inputs, "Y": outputs}), inputs, outputs)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(path, f"truncated or damaged ({error})") from None
    except RecursionError:
        raise InputError(path, "its expressions are nested too deeply") from None
    except Malformed as error:
        raise InputError(path, str(error)) from None


def parse(text: str) -> list[Any]:
    """Nested lists of words."""
    if "\0" in text:
        raise Malformed("it is not UTF-8 text")
    stack: list[list[Any]] = [[]]
    for token in TOKEN.findall(re.sub(r";[^\r\n]*", "", text)):
        if token == "(":
            stack.append([])
        elif token != ")":
            stack[-1].append(token)
        elif len(stack) > 1:
            stack[-2].append(stack.pop())
        else:
            raise Malformed("a ')' closes nothing")
    if len(stack) > 1:
        raise Malformed("a '(' is never closed; is the file cut short?")
    return stack[0]


def show(expression: Any) -> str:
    text = expression if isinstance(expression, str) else f"({' '.join(map(show, expression))})"
    return text[:60]


def assertions(commands: list[Any], sizes: dict[str, int]) -> Cases:
    declared: dict[str, Variable] = {}
    asserted = []
    for command in commands:
        match command:
            case ["declare-const", str(name), "Real"] | ["declare-fun", str(name), [], "Real"]:
                if not (found := VARIABLE.fullmatch(name)):
                    raise Malformed(f"'{show(name)}' is neither an input X_i nor an output Y_i")
                declared[name] = found[1], int(found[2])
            case ["assert", formula]:
                asserted.append(formula)
            case [name, *_] if name in IGNORED:
                pass
            case _:
                raise Malformed(f"'{show(command)}' is not a VNN-LIB 1 declaration or assertion")
    for letter, role in ("X", "inputs"), ("Y", "outputs"):
        numbers = {number for own, number in declared.values() if own == letter}
        if numbers != set(range(sizes[letter])):
            needed = f"{letter}_0 to {letter}_{sizes[letter] - 1}"
            raise Malformed(f"it declares {len(numbers)} {role}, but the network has {needed}")
    return cases(["and", *asserted], declared)


def cases(formula: Any, declared: dict[str, Variable]) -> Cases:
    match formula:
        case ["or", *parts]:
            return [case for part in parts for case in cases(part, declared)]
        case ["and", *parts]:
            choices = [cases(part, declared) for part in parts]
            count = math.prod(map(len, choices))
            if count > MAX_CASES or count * len(choices) > MAX_VALUES:
                raise Malformed("it expands into too many cases")
            return [list(chain.from_iterable(chosen)) for chosen in product(*choices)]
        case ["<=", a, b] | [">=", b, a]:
            return [[total(["-", a, b], declared)]]
        case ["=", a, b]:
            return cases(["and", ["<=", a, b], [">=", a, b]], declared)
        case ["<" | ">", _, _]:
            raise Malformed(f"'{show(formula)}' is strict; VNN-LIB properties use <= and >=")
    raise Malformed(f"'{show(formula)}' is not supported: use and, or, <=, >= and =")


def total(term: Any, declared: dict[str, Variable]) -> Sum:
    match term:
        case str() if term in declared:
            return {declared[term]: 1.0}
        case str() if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", term):
            return {CONSTANT: float(term)}
        case str():
            raise Malformed(f"'{show(term)}' is neither a number nor a declared variable")
        case ["-", only]:
            return total(["-", "0", only], declared)
        case ["+" | "-" as sign, first, *others]:
            result = total(first, declared)
            for other in others:
                for key, factor in total(other, declared).items():
                    result[key] = result.get(key, 0) + (factor if sign == "+" else -factor)
            return result
        case ["*", a, b]:
            sums = total(a, declared), total(b, declared)
            for number, other in (sums, sums[::-1]):
                if number.keys() == {CONSTANT}:
                    return {key: number[CONSTANT] * factor for key, factor in other.items()}
    raise Malformed(f"'{show(term)}' is not a linear term")


def queries(all_cases: Cases, inputs: int, outputs: int) -> list[Query]:
    """One query for each different box."""
    longest = max((sum(map(on_outputs, case)) for case in all_cases), default=0)
    if len(all_cases) > MAX_CASES or len(all_cases) * longest * outputs > MAX_VALUES:
        raise Malformed("it expands into too many cases")
    boxes: dict[bytes, list[np.ndarray]] = {}
    for case in all_cases:
        box, rows = np.array([[-np.inf], [np.inf]]).repeat(inputs, axis=1), []
        for constraint in case:
            if not all(map(math.isfinite, constraint.values())):
                raise Malformed("it holds a number that is too large")
            if on_outputs(constraint):
                rows.append(output_row(constraint, outputs))
            else:
                narrow(box, constraint)
        for side, name in enumerate(("lower", "upper")):
            if len(missing := np.flatnonzero(~(abs(box[side]) < 1e30))):
                raise Malformed(f"X_{missing[0]} has no {name} bound")
        if not rows:
            raise Malformed("it asserts nothing about the outputs; is the file cut short?")
        boxes.setdefault(box.tobytes(), []).append(np.array(rows))
        if len(boxes) * inputs > MAX_VALUES:
            raise Malformed("it expands into too many cases")
    ends = (np.frombuffer(box).reshape(2, inputs) for box in boxes)
    return [
        Query(box[0], box[1], any_of(rows)) for box, rows in zip(ends, boxes.values(), strict=True)
    ]


def on_outputs(constraint: Sum) -> bool:
    return all(letter != "X" for letter, _ in constraint)


def output_row(constraint: Sum, outputs: int) -> np.ndarray:
    row = np.zeros(outputs + 1)
    for variable, factor in constraint.items():
        row[outputs if variable == CONSTANT else variable[1]] = factor
    return row


def narrow(box: np.ndarray, constraint: Sum) -> None:
    variables = [key for key in constraint if key != CONSTANT]
    if len(variables) > 1 or not (factor := constraint[variables[0]]):
        names = ", ".join(f"{letter}_{number}" for letter, number in variables[:3])
        raise Malformed(f"a constraint ties {names}; each input may only be compared with a number")
    index, level = variables[0][1], -constraint.get(CONSTANT, 0) / factor + 0.0
    if factor > 0:
        box[1, index] = min(box[1, index], level)
    else:
        box[0, index] = max(box[0, index], level)
