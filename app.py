"""Serve the page. This is also the entry point of a Hugging Face Space; it takes the flags of `playground`."""

import sys

from playground.cli import main

if __name__ == "__main__":
    sys.exit(main())
