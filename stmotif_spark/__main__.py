import gc


def main() -> None:
    """The command. It makes few reference cycles, and looking for them slows its imports."""
    gc.set_threshold(1_000_000)
    from stmotif_spark import cli

    try:
        cli.main()
    finally:
        gc.freeze()  # or the interpreter looks again as it exits


if __name__ == "__main__":
    main()
