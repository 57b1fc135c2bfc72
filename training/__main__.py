"""`python -m training`: each step of train.sh."""

import typer

from training.detector.train import train_detector
from training.embedder.distil import train_embedder
from training.embedder.teachers import average_teachers, train_teacher
from training.export.command import export
from training.pretrained import convert

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for step in (convert, train_teacher, average_teachers, train_embedder, train_detector, export):
    app.command()(step)

if __name__ == "__main__":
    app()
