"""Draw a model's attention: the same as `nmt attention`."""

import sys

from nmt.cli import main

if __name__ == "__main__":
    main(["attention", *sys.argv[1:]])
