"""No catalogue misses a message or a placeholder. docs/translations.md says how to update them."""

import runpy
from string import Formatter
from types import SimpleNamespace

import pytest
from support import ROOT

catalogues = SimpleNamespace(**runpy.run_path(str(ROOT / "tools/catalogues.py")))
each_language = pytest.mark.parametrize("language", catalogues.TRANSLATED)


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def messages(language):
    return [message for message in catalogues.read(language) if message.id]


def test_every_message_in_the_source_is_translated():
    in_source = {message.id for message in catalogues.messages_in_source() if message.id}
    assert len(in_source) > 300
    for language in catalogues.TRANSLATED:
        translated = {each.id for each in messages(language) if catalogues.is_translated(each)}
        assert translated == in_source


@each_language
def test_each_translation_has_the_placeholders_of_its_message(language):
    for message in messages(language):
        forms = zip(catalogues.forms(message.id), catalogues.forms(message.string), strict=True)
        for english, translation in forms:
            assert placeholders(translation) == placeholders(english), english


@each_language
def test_the_compiled_catalogue_is_up_to_date(language):
    compiled = catalogues.po_file(language).with_suffix(".mo").read_bytes()
    assert compiled == catalogues.compiled(catalogues.read(language))


@pytest.mark.parametrize(
    ("language", "words"),
    [("it", "risultato: atteso 1, ottenuto 2"), ("nb", "resultat: forventet 1, fikk 2")],
)
def test_a_message_is_in_the_assignments_language_and_its_cause_is_not(bench, language, words):
    case = bench.given(f'language = "{language}"').body("return 2")
    assert words in case.message
    assert case.cause == "wrong value"
