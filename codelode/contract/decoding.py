"""Bytes to text, the same way for source files and settings."""

from bs4.dammit import UnicodeDammit


def decode(data: bytes) -> str:
    """Follows a byte order mark, else prefers UTF-8. Windows line ends become `\\n`."""
    text = data and UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup
    return (text or "").replace("\r\n", "\n")
