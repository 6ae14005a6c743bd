"""``python -m multifair``."""

import sys

from multifair.cli import main

if __name__ == "__main__":
    sys.exit(main())
