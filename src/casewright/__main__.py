"""The entry point. A build runs `cc` for each file, so that starts without the other commands."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["cc"] and sys.argv[2:3] not in (["-h"], ["--help"]):
        from casewright.sources.c.compiler import driver

        driver.main(sys.argv[2:])
    if sys.argv[1:2] != ["run"]:  # That shares its process with the user's program.
        import atexit
        import gc

        from casewright.runtime.garbage_collection import collect_seldom

        collect_seldom()
        atexit.register(gc.freeze)  # Python would collect several times more as it exits.
    from casewright import cli

    cli.main(prog_name="casewright")


if __name__ == "__main__":
    main()
