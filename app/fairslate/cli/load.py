"""`fairslate load`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairslate import extras
from fairslate.cli import options
from fairslate.cli.tables import Layouts, reads_tables
from fairslate.domain.errors import InvalidRequestError

if TYPE_CHECKING:
    from fairslate.wire.collections import Upload, WriteResponse


@reads_tables(["id", "groups", "text"])
def load(
    layouts: Layouts,
    file: Annotated[Path, typer.Argument(help="CSV, TSV, Parquet or JSON Lines, an item a row.", **options.FILE)],
    collection: Annotated[str, typer.Option(help="The collection to create or replace.")],
    upsert: Annotated[bool, typer.Option("--upsert", help="Keep the stored items that the file lacks.")] = False,
    language: options.Language = None,
    definitions: Annotated[
        Path | None, typer.Option(help="JSON with group definitions by name.", dir_okay=False, exists=True)
    ] = None,
    url: Annotated[
        str | None, typer.Option(help="Send the items to this server, with the key in FAIRSLATE_ADMIN_KEY.")
    ] = None,
    data_dir: options.DataDir = None,
) -> None:
    """Put a file of items into a collection.

    Columns other than the id, the labels and the text become attributes. A refused file changes nothing.
    """
    extras.require("files")
    from fairslate.api.settings import read_settings
    from fairslate.offline.run import loading

    if url and data_dir:
        raise typer.BadParameter("give --url or --data-dir, not both")
    if upsert and language:
        raise typer.BadParameter("--upsert keeps the collection's language; leave out --language")
    store, limits = options.environment(data_dir)
    with loading.open_upload(file, layouts(""), language, definitions, limits) as upload:
        if url:
            key = read_settings().admin_key
            written = _send(collection, upload, upsert, url, key.get_secret_value() if key else None)
        else:
            written = loading.store_here(collection, upload, upsert, store, limits)
    options.say(
        f"Wrote {written['written']:,} items to {written['name']!r} in {url or store.data_dir}; "
        f"it now has {written['items']:,}, at version {written['version']}."
    )


def _send(name: str, upload: Upload, upsert: bool, url: str, key: str | None) -> WriteResponse:
    from fairslate.sdk.client import Client

    items: Any = upload.items  # they encode as the objects that the client expects
    groups = {group: definition.model_dump(exclude_unset=True) for group, definition in upload.groups.items()}
    with Client(url, api_key=key) as client:
        try:
            if upsert:
                return client.upsert_items(name, items, groups=groups or None)
            return client.put_collection(name, items, language=upload.language, groups=groups or None)
        except InvalidRequestError as error:
            error.detail = re.sub(r"(^|first at )line (?=\d)", r"\1item ", error.detail)  # not the file's lines
            raise
