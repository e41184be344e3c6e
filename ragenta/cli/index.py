"""`ragenta index`."""

import signal
import sys
from typing import Annotated, Any

import typer

from ragenta.cli.options import settings_flags


@settings_flags("config", "embedder", "replicas", "ray_address")
def command(
    flags: dict[str, Any],
    corpus: Annotated[
        str, typer.Argument(help="A file or folder of documents, local or s3://.", metavar="CORPUS")
    ],
    to: Annotated[
        str | None,
        typer.Option(
            help="A folder, an s3:// prefix, or a name under `indexes` in the settings file. "
            "Default: where --corpus looks for its index.",
            metavar="INDEX",
        ),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(help="What the index knows this corpus by. Default: its full path."),
    ] = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Take this corpus out of the index instead.")
    ] = False,
) -> None:
    """Build or update an index. Only what changed is embedded again, and a stopped one resumes.

    Example: `ragenta index docs/ --to indexes/docs`
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from ragenta.flows.index import index_corpus
    from ragenta.schemas.errors import FatalError
    from ragenta.schemas.settings.loading import load_settings
    from ragenta.tasks.indexing.cache import using_cached_index
    from ragenta.tasks.indexing.embedders import with_embedder
    from ragenta.tasks.indexing.prepare import skipped_files
    from ragenta.tasks.indexing.removal import remove_corpus

    settings = load_settings(**flags, corpus_name=name)
    # An `index` in the settings file is for searching. Only --to says where to write.
    settings = settings.model_copy(update={"corpus": corpus, "index": to})
    if remove:
        settings = with_embedder(settings)
        with using_cached_index(settings):
            print(f"Passages removed: {remove_corpus(settings):,}")
        return
    try:
        report = index_corpus(settings)
    except KeyboardInterrupt:
        raise FatalError("Stopped. The same command goes on from here.") from None
    print(f"Documents: {report.documents:,}, of which {report.updated:,} new or changed")
    print(
        f"Passages:  {report.written:,} written, {report.embedded:,} embedded, "
        f"{report.removed:,} removed"
    )
    print(f"State:     {report.state}")
    if report.skipped:
        print(skipped_files(report))
    if report.other_corpora:
        others = ", ".join(report.other_corpora)
        print(
            f"The index also holds {others}. `ragenta index CORPUS --to INDEX --remove` takes "
            "one out.",
            file=sys.stderr,
        )
