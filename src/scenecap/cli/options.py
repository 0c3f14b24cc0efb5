"""The arguments that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from scenecap.files.guard import OverwriteError
from scenecap.graph.user_input import (
    LONGEST_PREFIX,
    LONGEST_PROMPT,
    MOST_CAPTIONS,
    MOST_LABELS,
    MOST_NOUNS,
    check_prefix,
    check_prompt,
    clean_labels,
    clean_nouns,
    clean_subjects,
)


def checked(check: Callable[[Any], object]) -> Callable[[Any], Any]:
    """A callback that reports one of the library's own refusals as wrong usage."""

    def callback(given: Any) -> Any:
        try:
            if given is not None:
                check(given)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from error
        return given

    return callback


def number(given: float | None) -> float | None:
    """Refuse "nan", which a range lets through."""
    if given != given:
        raise typer.BadParameter("is not a number")
    return given


def check_prompted(prompt: str, writer: str | None) -> None:
    if prompt and writer is None:
        rule = "scenecap's own models cannot follow one; add a chat model with --writer"
        raise typer.BadParameter(rule, param_hint="--prompt")


def given_options(context: typer.Context) -> Iterator[tuple[str, str]]:
    """The name and the flag of each option that differs from its default."""
    for option in context.command.params:
        if context.params[str(option.name)] not in (option.default, (), []):
            yield str(option.name), option.opts[0]


def _positive(given: float) -> float:
    if not given > 0:
        raise typer.BadParameter("has to be above 0")
    return given


def parse_subjects(given: list[str] | None) -> dict[str, str] | None:
    pairs = [pair.split("=", 1) for pair in given or ()]
    if any(len(pair) < 2 for pair in pairs) or len(subjects := dict(pairs)) < len(pairs):
        raise ValueError("give each noun once, with its trigger word, as in dog=ohwx")
    return clean_subjects(subjects) or None


@contextmanager
def refusing_overwrites() -> Iterator[None]:
    """Decorates a command: an output that may not be written is wrong usage."""
    try:
        yield
    except OverwriteError as error:
        raise typer.BadParameter(str(error)) from error


Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")]
Labels = Annotated[
    list[str] | None,
    typer.Option(
        "--label",
        metavar="NOUN",
        callback=checked(clean_labels),
        help=f"Look for this kind of thing too. May be repeated, up to {MOST_LABELS} times.",
    ),
]
Count = Annotated[
    int, typer.Option("-n", min=1, max=MOST_CAPTIONS, help="The most captions for each photo.")
]
About = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NOUN",
        callback=checked(clean_nouns),
        help=f"Describe this thing, or say that it was not found. Up to {MOST_NOUNS}, repeated or "
        "with commas.",
    ),
]
Caution = Annotated[
    float | None,
    typer.Option(
        min=0,
        max=1,
        callback=number,
        help="The least score of a caption; with fast, of a noun's box; with --writer, of a word. "
        "Each model has its own default.",
    ),
]
Detail = Annotated[
    bool, typer.Option("--detail", help="One description of several sentences. Not with fast.")
]
Prefix = Annotated[
    str,
    typer.Option(
        metavar="TEXT",
        callback=checked(check_prefix),
        show_default=False,
        help=f"Put this before each caption, exactly as typed. Up to {LONGEST_PREFIX} characters.",
    ),
]
Subjects = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NOUN=TRIGGER",
        callback=checked(parse_subjects),
        help="Put a trigger word in place of this thing and its looks. May be repeated.",
    ),
]
ReadText = Annotated[
    bool,
    typer.Option("--read-text", help="Read the writing in each photo; quoted words have to agree."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32, help="The random seed for sampling.")]
Model = Annotated[
    str,
    typer.Option(
        metavar="NAME_OR_DIR",
        help="default, fast, sub-gc, cgrl, a model folder, or a hub id: OWNER/NAME[@REVISION].",
    ),
]
Writer = Annotated[
    str | None,
    typer.Option(
        metavar="NAME_DIR_OR_URL",
        help="Have this vision-language model write: a hub id, a folder, or the URL of a server "
        "with OpenAI's chat API, which is sent the photos. Its key goes in SCENECAP_API_KEY.",
    ),
]
WriterModel = Annotated[
    str | None, typer.Option(metavar="NAME", help="Which of the --writer server's models.")
]
Prompt = Annotated[
    str,
    typer.Option(
        metavar="TEXT",
        callback=checked(check_prompt),
        show_default=False,
        help=f"An instruction for the --writer, of up to {LONGEST_PROMPT} characters.",
    ),
]
Out = Annotated[Path | None, typer.Option(dir_okay=False, help="A new file for the results.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing output files.")]
Draw = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        file_okay=False,
        help="Save each result here as NAME.captions.png or NAME.graph.png, numbered if taken.",
    ),
]
MaxMegapixels = Annotated[
    float, typer.Option(metavar="N", callback=_positive, help="Refuse larger photos.")
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or another PyTorch device.")]
Threads = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="CPU threads. By default OMP_NUM_THREADS, or the usable cores."
    ),
]
