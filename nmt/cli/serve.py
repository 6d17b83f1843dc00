"""`nmt serve`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nmt.cli import options
from nmt.errors import UserError
from nmt.server.settings import Access, Limits
from nmt.translation.model.options import MAX_BEAM, MAX_LENGTH_PENALTY


def serve(
    model: Annotated[
        list[Path] | None,
        Option(help="A folder, or hf:OWNER/NAME; repeat it for more pairs. [default: the best]", metavar="MODEL"),
    ] = None,
    source: options.Source = None,
    target: options.Target = None,
    host: Annotated[str, Option(help="Any other than loopback needs --api-key or --no-key.")] = "127.0.0.1",
    port: Annotated[int, Option(help="0 takes a free one.", min=0, max=65535)] = 5000,
    api_key: Annotated[
        list[str] | None,
        Option(help="Ask for this key; may be repeated.", envvar="NMT_API_KEY", metavar="KEY"),
    ] = None,
    no_key: Annotated[bool, Option("--no-key", help="Serve everyone who can reach --host.")] = False,
    allow_host: Annotated[
        list[str] | None, Option(help="A name by which clients reach the server; may be repeated.", metavar="NAME")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, Option(help="A site whose scripts may call it, or *; may be repeated.", metavar="URL")
    ] = None,
    max_text: Annotated[float, Option(help="The largest request for text.", min=0.01, metavar="MB")] = Limits.text_mb,
    max_file: Annotated[float, Option(help="The largest upload.", min=0.01, metavar="MB")] = Limits.file_mb,
    max_lines: Annotated[int, Option(help="The most lines in all texts of a request.", min=1)] = Limits.lines,
    max_queue: Annotated[int, Option(help="The most short requests at once, and long ones.", min=1)] = Limits.queue,
    beam: Annotated[int | None, Option(help="1 is greedy. [default: the model's]", min=1, max=MAX_BEAM)] = None,
    length_penalty: Annotated[
        float | None, Option(help="As for `translate`. [default: the model's]", min=0, max=MAX_LENGTH_PENALTY - 1)
    ] = None,
    threads: options.Threads = None,
    device: options.Device = None,
    exact: Annotated[bool, Option("--exact", help="The float path. Slower.")] = False,
) -> None:
    """Serve translations over HTTP, with LibreTranslate's API and a web page."""
    try:
        from nmt.server import running
    except ModuleNotFoundError as error:
        raise UserError(f"Serving needs {error.name}: pip install 'nmt[server]' (the extra `server`).") from None
    from nmt.server.models import Models

    access = Access.of(api_key or [], [host, *(allow_host or [])], allow_origin or [])
    limits = Limits(text_mb=max_text, file_mb=max_file, lines=max_lines, queue=max_queue)
    with running.bound(host, port, may_be_public=no_key or bool(access.keys)) as listener:
        search = {"beam": beam, "length_penalty": length_penalty}
        models = Models.load(model or [], exact, threads, device, source, target, **search)
        running.serve(listener, models, access, limits)
