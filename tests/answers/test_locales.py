import pytest

from evalrepo.answers.locales import check_locale, notation


@pytest.mark.parametrize(("name", "decimal"), [("en", "."), ("de", ","), ("de-CH", "."), ("de_CH", ".")])
def test_known_locales(name, decimal):
    check_locale(name)
    assert notation(name).decimal == decimal


@pytest.mark.parametrize("name", ["", "xx", "german", "../de"])
def test_unknown_locales(name):
    with pytest.raises(ValueError, match="unknown locale"):
        check_locale(name)
