"""The one exception that users are meant to see."""


class UserError(Exception):
    """A mistake that the user can put right. The message names the file, the line and the remedy."""


def first_line(error: Exception) -> str:
    """Enough of a library's error to name the cause."""
    return str(error).strip().partition("\n")[0]
