import gc
import os
import sys


def main() -> None:
    """The entry point of `stmotif`."""
    # The command makes few reference cycles, and frequent garbage collection slows its imports.
    gc.set_threshold(1_000_000)
    from stmotif_spark import cli

    try:
        cli.main()
    except SystemExit as stop:
        if stop.code == cli.INTERRUPTED:  # a normal exit would wait for threads that are inside a long kernel
            sys.stdout.flush()
            os._exit(cli.INTERRUPTED)
        raise
    finally:
        gc.freeze()  # this skips the collection that the interpreter runs as it exits


if __name__ == "__main__":
    main()
