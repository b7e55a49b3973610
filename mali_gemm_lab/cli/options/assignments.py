"""Options that are given several times, each as NAME=VALUE."""

from argparse import ArgumentParser


def add_assignments(parser: ArgumentParser, option: str, form: str, meaning: str) -> None:
    parser.add_argument(option, action="append", default=[], metavar=form, help=meaning)


def assignments(option: str, texts: list[str], example: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise ValueError(f"cannot read {option} {text}: write it as {option} {example}")
        if name in values:
            raise ValueError(f"{option} names {name} twice: give it once, as {option} {example}")
        values[name] = value
    return values
