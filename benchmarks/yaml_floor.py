"""The least that validating can cost: the three libraries, one model, and the C loader."""

import click
from pydantic import BaseModel
from ruamel.yaml import YAML


class Question(BaseModel):
    id: str
    question: str
    expect: int


@click.command()
@click.argument("file", type=click.File("rb"))
def main(file: click.File) -> None:
    loader = YAML(typ="safe", pure=False)
    assert loader.Parser.__name__ == "CParser", "ruamel.yaml.clib is missing"
    click.echo(len(loader.load(file)["questions"]))


if __name__ == "__main__":
    main()
