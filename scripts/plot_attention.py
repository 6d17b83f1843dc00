"""Draw a model's attention: the same as `nmt attention`."""

from nmt.cli import program

if __name__ == "__main__":
    program("attention")
