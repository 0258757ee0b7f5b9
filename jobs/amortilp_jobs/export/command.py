"""`amortilp export`: the annotations in an output folder, in a form for other tools."""

from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Annotated

from typer import Argument, Exit, Option

from amortilp.errors import InputError, check_choice
from amortilp.files.location import Location, is_hidden
from amortilp_jobs import terminal

# Each module has `file_names(parts, tables)` and `write(parts, tables, files)`.
WRITERS = {"parquet": "amortilp_jobs.export.tables", "spacy": "amortilp_jobs.export.docs"}
RECORD = "_export.json"


def export(
    out: Annotated[str, Argument(metavar="OUT", help="An output folder of annotate.")],
    target: Annotated[str, Argument(metavar="FOLDER", help="Where to write.")],
    format: Annotated[
        str,
        Option("--format", metavar="|".join(WRITERS), help="Flat tables, or spaCy's DocBin files."),
    ] = "parquet",
) -> None:
    """Write annotations as flat tables with offsets in the document, or as spaCy's DocBin."""
    from amortilp.corpus.formats import read_json, write_json
    from amortilp_jobs.export.tables import Tables, schema_of
    from amortilp_jobs.output.manifest import Manifest

    check_choice("format", format, WRITERS)
    if format == "spacy" and find_spec("spacy") is None:
        raise InputError("--format spacy needs spaCy: install amortilp's `text` extra")
    source, folder = Location.of(out), Location.of(target)
    manifest, present = Manifest.read(source), set(source.names())
    parts = [source / each.part for each in manifest.parts if each.part in present]
    if manifest.kind != "annotate" or not parts:
        raise InputError(f"{source} holds no annotations: give a folder that `annotate` wrote")
    if source.shows(folder) or source == folder or folder.is_file():
        raise InputError(f"cannot export to {folder}: give a folder outside {source}")
    earlier = set((read_json(folder / RECORD) or {}).get("files", ()))
    if others := [name for name in folder.names() if not is_hidden(name) and name not in earlier]:
        raise InputError(f"{folder} holds {others[0]}, which `export` did not write: give another")

    tables = Tables(
        schema_of(parts, manifest), manifest.settings["reading"].get("keep_columns", ())
    )
    writer = resolve_name(WRITERS[format])
    names = writer.file_names(parts, tables)
    folder.make_folder()
    write_json(folder / RECORD, {"files": sorted({*earlier, *names})})
    writer.write(parts, tables, [folder / name for name in names])
    for name in earlier.intersection(folder.names()).difference(names):
        (folder / name).remove()
    write_json(folder / RECORD, {"files": names})
    terminal.show(f"Wrote {', '.join(names[:5])}{' and more' * (len(names) > 5)} to {folder}.")
    if missing := len(manifest.parts) - len(parts):
        terminal.say(f"{missing:,} of {len(manifest.parts):,} parts are unfinished, and left out.")
        raise Exit(1)
