"""Run the command as `python -m skgenenet`."""

from skgenenet.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
