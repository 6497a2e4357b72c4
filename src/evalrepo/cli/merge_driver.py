"""`evalrepo merge-driver`, which git calls."""

from pathlib import Path

import click

from evalrepo.cli.invocation import Invocation


@click.command("merge-driver", hidden=True)
@click.argument("files", nargs=3, type=click.Path(path_type=Path), metavar="BASE OURS THEIRS")
@click.argument("path")
@click.pass_obj
def merge_driver(invocation: Invocation, files: tuple[Path, Path, Path], path: str) -> None:
    """Merge three versions of the definition file PATH into OURS. Exits 1 on a conflict."""
    from evalrepo.changes.merge import merge_definition
    from evalrepo.files import read_file

    base, ours, theirs = (read_file(invocation.folder / file, str(file)) for file in files)
    merged = merge_definition(base or None, ours, theirs, path)
    if merged.data is not None:
        (invocation.folder / files[1]).write_bytes(merged.data)
        return

    from evalrepo.git.merge_driver import with_markers
    from evalrepo.reports.text import safe

    (invocation.folder / files[1]).write_bytes(with_markers(base, ours, theirs))
    for conflict in merged.conflicts:
        click.echo(f"conflict: {safe(str(conflict))}", err=True)
    invocation.exit_code = 1


COMMANDS = (merge_driver,)
