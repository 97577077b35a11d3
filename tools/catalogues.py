"""Brings the catalogues of translations up to date with the source. See docs/translations.md.

Run it as `python tools/catalogues.py`. It adds new messages to each .po file, drops those that are
gone, and compiles the .mo file that the grader reads.
"""

from io import BytesIO
from pathlib import Path

from babel.messages import Catalog, Message, mofile, pofile
from babel.messages.extract import extract_from_dir

from grader.common.language import LANGUAGES

PACKAGE = Path(__file__).resolve().parents[1] / "grader"
TRANSLATED = [language for language in LANGUAGES if language != "en"]

_SOURCES = [
    ("**.py", "python"),
    ("report/templates/*.html", "jinja2"),
]
# Without this, a template that Babel can't parse would just seem to have no messages.
_OPTIONS = {"report/templates/*.html": {"silent": "false"}}


def messages_in_source() -> Catalog:
    """Every message that goes through `_` or `ngettext`, with the files that it is in."""
    found = Catalog()
    for file, _line, message, _notes, _context in extract_from_dir(PACKAGE, _SOURCES, _OPTIONS):
        found.add(message, locations=[(file, 0)])
    return found


def po_file(language: str) -> Path:
    return PACKAGE / "common/locale" / language / "LC_MESSAGES/grader.po"


def read(language: str) -> Catalog:
    with po_file(language).open("rb") as file:
        return pofile.read_po(file, abort_invalid=True)


def compiled(catalogue: Catalog) -> bytes:
    """The content of its .mo file."""
    buffer = BytesIO()
    mofile.write_mo(buffer, catalogue)
    return buffer.getvalue()


def update(language: str, source: Catalog) -> None:
    catalogue = read(language)
    # A reworded message keeps its old translation, marked "fuzzy", until someone has checked it.
    catalogue.update(source, update_creation_date=False)
    with po_file(language).open("wb") as file:
        pofile.write_po(
            file,
            catalogue,
            width=100,
            sort_by_file=True,
            include_lineno=False,
            ignore_obsolete=True,
        )
    po_file(language).with_suffix(".mo").write_bytes(compiled(read(language)))
    waiting = [message for message in catalogue if message.id and not is_translated(message)]
    print(f"{po_file(language)}: {len(waiting)} of {len(catalogue)} messages need translating")


def is_translated(message: Message) -> bool:
    return not message.fuzzy and all(forms(message.string))


def forms(text: object) -> list[str]:
    """A message's one form, or its singular and its plural."""
    if isinstance(text, list | tuple):
        return list(text)
    return [str(text or "")]


if __name__ == "__main__":
    in_source = messages_in_source()
    for code in TRANSLATED:
        update(code, in_source)
