"""Makes a command from a method of `dbml.connect()`: options from its keywords, and help from its docstring."""

import inspect
import re
import sys
from annotationlib import ForwardRef
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from inspect import Parameter
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

import typer

from dbml import Connection
from dbml.api.risk import RiskCommands
from dbml.cli.output import print_json
from dbml.errors import DbmlError

# Where a docstring gives no placeholder, as in `out (FILE.csv): ...`, the type does.
PLACEHOLDERS = {datetime: "TIME", timedelta: "DURATION", Path: "FILE", int: "N", float: "SHARE", str: "NAME"}
DESCRIBED = re.compile(r"^    (\w+)(?: \((.+?)\))?: (.+(?:\n        .+)*)", re.MULTILINE)
PAIR_FORMS = {
    "map": "FIELD=COLUMN once a field, as in --map occurred_at=dt_mod",
    "status": "TEXT=MEANING once a text, as in --status KO=error",
    "what_if": "it once a process, as in --what-if load_orders=+30m",
}
SHARED_OPTIONS = {
    "db": (str | None, "URL", "The database. Default: DBML_URL, or else sqlite:///dbml.db."),
    "config": (str | None, "FILE", "The config file. Default: dbml.toml, if there is one."),
    "json": (bool, "", "Print the result as JSON."),
}


def add_command(
    app: typer.Typer,
    method: Callable[..., Any],
    show: Callable[..., None] | None = None,
    is_failure: Callable[[Any], object] | None = None,
) -> None:
    """`show` prints the result, and also gets the options that it names. A failure in the result gives status 1."""
    signature, docstring = inspect.signature(method), inspect.getdoc(method) or ""
    own = list(signature.parameters.values())[1:]
    described = {name: (placeholder, text) for name, placeholder, text in DESCRIBED.findall(docstring)}

    def run(db: str | None, config: str | None, json: bool = False, **given: Any) -> None:
        arguments, options = _read_arguments(own, given)
        with Connection(db, config) as connection:
            owner = connection.risk if getattr(RiskCommands, method.__name__, None) is method else connection
            result = method(owner, *arguments, **options)
        if isinstance(result, str):
            sys.stdout.write(result)
        elif json:
            print_json(result)
        elif show:
            known = {"db": db, **given}
            show(result, **{name: known[name] for name in _parameter_names(show)[1:]})
        if is_failure and any(map(is_failure, result)):
            raise typer.Exit(1)

    parameters = [_parameter(each, *described.get(each.name, ("", ""))) for each in own]
    for name, (annotation, *description) in SHARED_OPTIONS.items():
        if name != "json" or signature.return_annotation is not None:
            default = False if annotation is bool else None
            shared = Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            parameters.append(_parameter(shared, *description))
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    summary = re.split(r"\n\n(?:Args|Examples):", docstring)[0]
    examples = "; ".join(re.findall(r"^    \$ (.+)", docstring, re.MULTILINE))
    app.command(method.__name__.replace("_", "-"), help=summary + f"\n\nExample: {examples}" * bool(examples))(run)


def _parameter(parameter: Parameter, placeholder: str, text: str) -> Parameter:
    """The parameter as Typer wants it. Times, durations and files stay text, which the method reads."""
    first = next(_choices(parameter.annotation))
    typed = _typed(first)
    if get_origin(first) is Literal:
        placeholder = placeholder or "|".join(get_args(first))
    default = parameter.default if parameter.default != () else None
    if parameter.kind is Parameter.VAR_POSITIONAL:
        typed, default = GenericAlias(list, typed), None if placeholder.startswith("[") else default
    # A number that may also be a word, as in --leave-out one.
    if first is float and str in _choices(parameter.annotation):
        typed, default = str, str(default)
    if parameter.kind is Parameter.KEYWORD_ONLY:
        name = "--" + parameter.name.rstrip("_").replace("_", "-")
        name += f"/--no-{name[2:]}" * (typed is bool and default is not False)
        info = typer.Option(name, metavar=placeholder or PLACEHOLDERS.get(first), help=text)
    else:
        info = typer.Argument(metavar=placeholder or parameter.name.upper(), help=text)
    return Parameter(parameter.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[typed, info])


def _choices(annotation: Any) -> Iterator[Any]:
    """The types that an annotation allows, without their aliases and limits."""
    if isinstance(annotation, TypeAliasType):
        yield from _choices(annotation.__value__)
    elif get_origin(annotation) is Annotated:
        yield from _choices(get_args(annotation)[0])
    elif get_origin(annotation) is Union:
        for part in get_args(annotation):
            yield from _choices(part)
    else:
        yield str if isinstance(annotation, ForwardRef) else annotation


def _typed(choice: Any) -> Any:
    if get_origin(choice) in {Sequence, Mapping}:
        return GenericAlias(list, _typed(next(_choices(get_args(choice)[0]))))
    return choice if choice in {bool, int, float} or get_origin(choice) in {Literal, tuple} else str


def _read_arguments(parameters: list[Parameter], given: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    arguments: list[Any] = []
    options = {}
    for parameter in parameters:
        value = given[parameter.name]
        if parameter.kind is Parameter.VAR_POSITIONAL:
            arguments += value or []
        elif parameter.kind is not Parameter.KEYWORD_ONLY:
            arguments.append(value)
        elif value is not None:
            is_mapping = get_origin(next(_choices(parameter.annotation))) is Mapping
            options[parameter.name] = _read_pairs(parameter.name, value) if is_mapping else value
    return arguments, options


def _read_pairs(option: str, texts: list[str]) -> dict[str, str]:
    """Only the user's own name may hold a = itself: a column, which comes last, or a status or process, first."""
    pairs: dict[str, str] = {}
    for text in texts:
        key, equals, value = map(str.strip, text.partition("=") if option == "map" else text.rpartition("="))
        key = key.lower() if option == "map" else key
        if not equals or not (key if option == "map" else value) or pairs.setdefault(key, value) != value:
            raise DbmlError(f"Cannot use --{option.replace('_', '-')} {text}. Write {PAIR_FORMS[option]}.")
    return pairs


def _parameter_names(function: Callable[..., None]) -> tuple[str, ...]:
    return function.__code__.co_varnames[: function.__code__.co_argcount]
