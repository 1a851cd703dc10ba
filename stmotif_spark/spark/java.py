"""Finds out whether this machine has a Java that Spark can use."""

import os
import re
import shutil
import subprocess
from pathlib import Path

OLDEST_JAVA = 17

INSTALL_ADVICE = (
    "Install it (Debian and Ubuntu: `apt install openjdk-17-jre-headless`; macOS: `brew install openjdk@17`) and put "
    "it on PATH, or set JAVA_HOME."
)


def java_problem() -> str | None:
    """A sentence, without its full stop, on why Spark cannot start a JVM. None if it can."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which(Path(home, "bin", "java") if home else "java")
    found = f"there is none in JAVA_HOME ({home})" if home else "none was found"
    if java:
        printed = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
        version = re.search(r'version "(?:1\.)?(\d+)', printed)
        if version and int(version[1]) >= OLDEST_JAVA:
            return None
        found = f"{java} is Java {version[1]}" if version else f"{java} does not run"
    return f"Spark needs Java {OLDEST_JAVA} or newer, and {found}"
