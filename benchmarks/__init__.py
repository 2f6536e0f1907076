"""Speed and memory, as ratios within one run: python -m benchmarks --help"""

import sys
from pathlib import Path

# Servers are started as the tests start them.
sys.path.append(str(Path(__file__).parent.parent / "tests"))
