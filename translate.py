"""The same as `nmt translate`."""

from scripts.launch import launch

if __name__ == "__main__":
    launch("translate")
