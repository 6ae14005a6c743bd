"""Keep users' text as text. This imports nothing, so that the command's help stays instant."""


def printable(text: str) -> str:
    """With terminal codes and other unprintable characters spelt out, so that none is obeyed."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
