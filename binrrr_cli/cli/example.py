"""`binrrr example`"""

from pathlib import Path

import click

from binrrr_cli.core.errors import InputError
lazy from binrrr_cli.bundled.catalogue import CONFIGS, DATA, example_files
lazy from binrrr_cli.core.files import replacing


@click.command(short_help="List the bundled configs and data, or copy one out.")
@click.argument("name", required=False)
@click.argument(
    "folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path)
)
def example(name: str | None, folder: Path) -> None:
    """List the bundled configs and data, or copy NAME into DIR (by default, here).

    A file that you have changed is never written over.

    \b
    Examples:
      binrrr example
      binrrr example table2
      binrrr example spider tutorial
    """
    examples = CONFIGS | DATA
    if name is None:
        for known, summary in examples.items():
            click.echo(f"{known:16}{summary}")
        return
    if (name := name.lower().removesuffix(".yaml")) not in examples:
        raise InputError(f"there is no example '{name}'; choose from {', '.join(examples)}")
    copies = {folder / source.name: source.read_bytes() for source in example_files(name)}
    for path, content in copies.items():
        if path.exists() and (path.is_dir() or path.read_bytes() != content):
            raise InputError(
                f"{path} exists and differs from the example; move it, or name another folder"
            )
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in copies.items():
        with replacing(path) as file:
            file.write(content)
        click.echo(path)
