"""Score translations: the same as `nmt score`."""

from nmt.cli import program

if __name__ == "__main__":
    program("score")
