"""`tabga example`."""

from pathlib import Path

import click

from tabga.cli.options import FILE
from tabga.cli.printing import show
from tabga.errors import TabgaError, unknown
from tabga.shell import command_line


@click.command()
@click.argument("name", required=False)
@click.argument("folder", type=FILE, required=False)
def example(name: str | None, folder: Path | None) -> None:
    """List the examples, or write one into a folder to edit.

    The folder is named after the example unless you give one.

    \b
      tabga example knapsack
    """
    import tomllib
    from importlib.resources import files

    examples = {
        each.name: each for each in files("tabga_data").iterdir() if each.joinpath(f"{each.name}.toml").is_file()
    }
    if name is None:
        for key in sorted(examples):
            headline = examples[key].joinpath(f"{key}.toml").read_text(encoding="utf-8").partition("\n")[0]
            show(f"{key:<12}{headline.removeprefix('# ')}")
        return
    if name not in examples:
        raise unknown("example", name, sorted(examples))
    folder = folder or Path(name)
    contents = {folder / file.name: file.read_bytes() for file in examples[name].iterdir() if file.is_file()}
    try:
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise TabgaError(f"{path} exists and differs, so nothing was written. Name another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            path.write_bytes(content)
    except OSError as error:
        raise TabgaError(f"Cannot write {error.filename}: {error.strerror}. Name another folder.") from None
    show(f"Wrote {', '.join(sorted(path.name for path in contents))}. Run it with:")
    problem = tomllib.loads(contents[folder / f"{name}.toml"].decode())
    show("  " + command_line("run", folder / problem.get("workbook", f"{name}.toml")))
