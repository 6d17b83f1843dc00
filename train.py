"""The same as `nmt train`."""

from scripts.launch import launch

if __name__ == "__main__":
    launch("train")
