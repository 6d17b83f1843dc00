"""Plot a run's training and validation NLL: the same as `nmt curve`."""

from nmt.cli import program

if __name__ == "__main__":
    program("curve")
