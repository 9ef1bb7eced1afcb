"""Text as SQL."""


def literal(text: str | None) -> str:
    """As SQL, for the places that take no parameter: views, comments and file names."""
    if text is None:
        return "NULL"
    parts = text.encode("utf-8", "backslashreplace").decode().replace("'", "''").split("\0")
    return " || chr(0) || ".join(f"'{part}'" for part in parts)
