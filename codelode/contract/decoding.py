"""Bytes to text, the same way for source files and settings."""

from bs4.dammit import UnicodeDammit


def decode(data: bytes) -> str:
    """Follows a byte order mark, else prefers UTF-8. Windows line ends become `\\n`, and so do an old Mac file's."""
    text = (data and UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup) or ""
    return text.replace("\r\n" if "\n" in text else "\r", "\n")
