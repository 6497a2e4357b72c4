"""Other ways to write a name, such as "ninth grade" for `grade_9` and "Germany" for `DE`."""

import re
from collections.abc import Iterator
from functools import cache


def _groups(table: str) -> dict[str, list[str]]:
    """Each entry of a table such as "a=b, c=d", with the entries that are equal to it."""
    groups = [group.strip().split("=") for group in table.split(",")]
    return {entry: group for group in groups for entry in group}


_NUMBERS = _groups(
    """1=one, 2=two, 3=three, 4=four, 5=five, 6=six, 7=seven, 8=eight, 9=nine, 10=ten, 11=eleven, 12=twelve"""
)
_ORDINALS = _groups(
    """1=1st=first, 2=2nd=second, 3=3rd=third, 4=4th=fourth, 5=5th=fifth, 6=6th=sixth, 7=7th=seventh,
    8=8th=eighth, 9=9th=ninth, 10=10th=tenth, 11=11th=eleventh, 12=12th=twelfth"""
)
_SHORTENED = _groups(
    """intro=introduction, dept=department, mgmt=management, mgr=manager, intl=international, univ=university,
    st=saint=street, mt=mount, ft=fort, ave=avenue, rd=road, blvd=boulevard, ctr=center=centre, govt=government,
    ops=operations, svcs=services, mfg=manufacturing, sr=senior, jr=junior, bros=brothers, corp=corporation,
    co=company, ltd=limited, inc=incorporated, natl=national, hosp=hospital"""
)
_COUNTRIES = _groups(
    """united states=united states of america=us=usa, united kingdom=uk=gb=gbr=great britain,
    united arab emirates=uae, south korea=korea rep=republic of korea=korea republic of, russia=russian federation,
    czechia=czech republic, turkey=turkiye, vietnam=viet nam, egypt=egypt arab rep, iran=iran islamic rep,
    slovakia=slovak republic, ivory coast=cote divoire, hong kong=hong kong sar china"""
)
_STATES = _groups(
    """AL=Alabama, AK=Alaska, AZ=Arizona, AR=Arkansas, CA=California, CO=Colorado, CT=Connecticut, DE=Delaware,
    FL=Florida, GA=Georgia, HI=Hawaii, ID=Idaho, IL=Illinois, IN=Indiana, IA=Iowa, KS=Kansas, KY=Kentucky,
    LA=Louisiana, ME=Maine, MD=Maryland, MA=Massachusetts, MI=Michigan, MN=Minnesota, MS=Mississippi, MO=Missouri,
    MT=Montana, NE=Nebraska, NV=Nevada, NH=New Hampshire, NJ=New Jersey, NM=New Mexico, NY=New York,
    NC=North Carolina, ND=North Dakota, OH=Ohio, OK=Oklahoma, OR=Oregon, PA=Pennsylvania, RI=Rhode Island,
    SC=South Carolina, SD=South Dakota, TN=Tennessee, TX=Texas, UT=Utah, VT=Vermont, VA=Virginia, WA=Washington,
    WV=West Virginia, WI=Wisconsin, WY=Wyoming"""
)
# "The second floor" is floor 2, but "the second store" need not be store 2.
_COUNTED = re.compile("grade|floor|tier|ward|district|class|shift|level|division|precinct")
_KINDS = re.compile("plan|tier|region|zone|team|store|warehouse|channel|segment|shift")
_LEGAL_FORMS = re.compile("inc|ltd|limited|llc|llp|plc|gmbh|corp|corporation|co|ag|sa|bv|nv|pty")


def aliases(name: str, keys: list[str]) -> Iterator[str]:
    """The other spellings of a name, whose words have these keys. One with a capital counts only with a capital."""
    if len(keys) == 1:
        yield from spelt_out(name.upper() if name.islower() else name)
        keys = re.findall(r"\d+|\D+", keys[0]) if re.fullmatch(r"[a-z]{2,}\d+", keys[0]) else keys
    yield from map(str.title, _COUNTRIES.get(" ".join(keys), ()))
    if len(keys) < 2 or not any(map(str.isalpha, keys)):
        return
    for at, key in enumerate(keys):
        number = key.lstrip("0") if key.isdigit() else key
        ordinals = [] if key.isdigit() else _ORDINALS.get(key, [])[1:]
        for other in (number, *_NUMBERS.get(number, ()), *ordinals, *_SHORTENED.get(key, ())):
            if other:
                yield " ".join([*keys[:at], other, *keys[at + 1 :]])
    if len(keys) == 2:
        yield from _of_two_words(*keys)
    if name.count(", ") == 1 and not _LEGAL_FORMS.fullmatch(keys[-1]):  # a surname first
        yield " ".join(reversed(name.split(", ")))
    if len(keys) > 2 and _LEGAL_FORMS.fullmatch(keys[-1]) and keys[-2] != "and":
        yield " ".join(keys[:-1]).title()
    if keys[:2] in (["department", "of"], ["ministry", "of"], ["office", "of"]):
        yield " ".join([*keys[2:], keys[0]])
    if "to" in keys[1:-1] and all(map(str.isalpha, keys)):  # a route, written with an arrow or a dash
        yield " ".join(key for key in keys if key != "to").title()


def _of_two_words(first: str, last: str) -> Iterator[str]:
    if first.isalpha() and (last.isdigit() or len(first) == 1):
        yield first + last
    if _COUNTED.fullmatch(first):
        yield from (f"{each} {first}" for each in _ORDINALS.get(last.lstrip("0"), [])[1:])
    if _COUNTED.fullmatch(last) and first in _ORDINALS:
        yield f"{last} {_ORDINALS[first][0]}"
    if (first + last).isalpha() and len(first) > 1 < len(last) and any(map(_KINDS.fullmatch, (first, last))):
        yield f"{last} {first}"


def spelt_out(code: str) -> list[str]:
    """The country, US state or currency that a code may stand for."""
    if not re.fullmatch("[A-Z]{2,3}", code):
        return []
    return [*_STATES.get(code, [])[1:], *_codes().get(code, [])]


def abbreviates(short: str, keys: list[str]) -> bool:
    """Whether a word is made of the start of each of several words, as `amex` and `AWS` are."""
    if not 1 < len(keys) <= len(short) <= 8:
        return False
    rests = {short}
    for key in keys:
        rests = {rest[at:] for rest in rests for at in range(1, len(rest) + 1) if key.startswith(rest[:at])}
    return "" in rests


@cache
def _codes() -> dict[str, list[str]]:
    from babel import Locale
    from babel.core import get_global

    english = Locale("en")
    codes = {code: [name] for code, name in english.territories.items()}
    for code, (short, *others) in get_global("territory_aliases").items():
        if len(code) == 3 and not others and short in codes:
            codes[code] = codes[short]
    for code, name in english.currencies.items():
        codes.setdefault(code, [name.lower()])
    return codes | {"JPY": ["japanese yen", "yen"], "GBP": ["british pound", "pound sterling", "sterling"]}
