import gc
import io
import sys


def main() -> None:
    """The command. It makes few reference cycles, and looking for them is a quarter of a short run's time."""
    gc.set_threshold(1_000_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every locale has σ
    from stmotif_spark import cli

    try:
        cli.main()
    finally:
        gc.freeze()  # or the interpreter looks again as it exits


if __name__ == "__main__":
    main()
