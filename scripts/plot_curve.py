"""Plot a run's training and validation NLL: the same as `nmt curve`."""

import sys

from nmt.cli import main

if __name__ == "__main__":
    main(["curve", *sys.argv[1:]])
