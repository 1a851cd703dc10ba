import importlib
import sys
import tempfile
from contextlib import chdir

NAMES = ("paper", "events", "growth", "limits", "shapes", "features", "reading", "peers", "accuracy", "descriptors")

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"Choose from: {', '.join(NAMES)}")
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n## {name}: {module.__doc__}\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="stmotif-benchmark-") as folder, chdir(folder):
        module.main()
