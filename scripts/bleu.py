"""Score translations: the same as `nmt score`."""

import sys

from nmt.cli import main

if __name__ == "__main__":
    main(["score", *sys.argv[1:]])
