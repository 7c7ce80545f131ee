"""Fail for the traits that --keep-going left out, so that the run does not end as a success."""

from twasflow.errors import InputError


def run(*, problems: list[str]) -> None:
    raise InputError("traits were left out." + "".join(f"\n  - {problem}" for problem in problems))
