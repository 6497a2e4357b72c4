"""Put the cue words of other languages into English, so that one set of rules serves them all."""

import re
from collections.abc import Callable
from functools import cache

from evalrepo.values.reader.mention import LETTER, any_of

# The English words, and the phrases that stand for them. A `_` joins the words of a phrase.
_GLOSSARIES = {
    "de": {
        "the": "der die das den dem des im", "a": "ein eine einen einem", "and": "und", "or": "oder",
        "but": "aber", "not": "nicht statt", "was": "ist sind war waren betrug beträgt lag_bei",
        "about": "etwa rund ca. circa ungefähr", "between": "zwischen", "to": "bis auf", "by": "um",
        "more than": "mehr_als über mindestens", "less than": "weniger_als unter höchstens bis_zu",
        "versus": "gegenüber verglichen_mit", "previous": "vorjahr vormonat vorquartal",
        "rose": "stieg stiegen wuchs", "rose from": "stieg_von stiegen_von wuchs_von", "fell": "sank sanken fiel",
        "fell from": "sank_von sanken_von fiel_von", "loss of": "verlust_von fehlbetrag_von", "loss": "verlust",
        "decline of": "rückgang_von rückgang_um", "target": "ziel prognose", "total": "insgesamt gesamt",
        "maybe": "vielleicht", "correction": "korrektur", "how many": "wie_viele",
    },
    "fr": {
        "the": "le la les du des", "of": "de", "a": "une un", "and": "et", "or": "ou", "but": "mais",
        "not": "pas au_lieu_de", "was": "est était sont est_de était_de s'élève_à s'élevait_à",
        "about": "environ près_de", "between": "entre", "to": "à", "more than": "plus_de au_moins",
        "less than": "moins_de au_plus jusqu'à", "versus": "contre par_rapport_à",
        "previous": "précédent précédente", "rose from": "passé_de passée_de passés_de",
        "rose": "augmenté_de progressé_de hausse_de", "fell": "baissé_de reculé_de diminué_de baisse_de recul_de",
        "loss of": "perte_de perte_nette_de déficit_de", "target": "objectif prévision", "maybe": "peut-être",
        "how many": "combien_de",
    },
    "es": {
        "the": "el la los las del", "of": "de", "in": "en", "a": "una un", "and": "y", "or": "o", "but": "pero",
        "not": "en_lugar_de no_fue no_fueron", "was": "es son fue fueron es_de fue_de fueron_de",
        "about": "aproximadamente unos cerca_de", "between": "entre", "to": "a",
        "more than": "más_de al_menos", "less than": "menos_de como_máximo", "versus": "frente_a comparado_con",
        "previous": "anterior", "rose from": "pasó_de pasaron_de", "rose": "subió subieron creció crecieron",
        "fell": "cayó cayeron bajó bajaron caída_de caída_del", "loss of": "pérdida_de pérdidas_de pérdida_neta_de",
        "target": "objetivo previsión", "maybe": "quizás quizá tal_vez", "correction": "corrección",
        "how many": "cuántos cuántas",
    },
    "pt": {
        "the": "o os as do da dos das", "of": "de", "in": "em na", "a": "uma um", "and": "e", "or": "ou",
        "but": "mas", "not": "em_vez_de não_foi", "was": "é são foi foram é_de foi_de",
        "about": "aproximadamente cerca_de", "between": "entre", "to": "a para",
        "more than": "mais_de pelo_menos", "less than": "menos_de no_máximo", "versus": "contra ante frente_a",
        "previous": "anterior", "rose from": "passou_de passaram_de", "rose": "subiu cresceu alta_de",
        "fell": "caiu caíram recuou queda_de", "loss of": "prejuízo_de prejuízo_líquido_de perda_de",
        "target": "meta previsão", "maybe": "talvez", "correction": "correção", "how many": "quantos quantas",
    },
    "ja": {
        "to": "から 〜 ～", "or": "または あるいは もしくは", "or more": "以上", "or less": "以下 未満",
        "loss": "の赤字 の損失", "decrease": "減 の減", "increase": "増 の増", "previous": "前年 前月 前期",
        "target": "目標", "correction": "訂正", ",": "、", "is": "は",
    },
}  # fmt: skip


@cache
def translator(language: str) -> Callable[[str], str] | None:
    """A function over lower-case text, for a language that has a glossary."""
    if language not in _GLOSSARIES:
        return None
    english = {
        phrase.replace("_", " "): f" {meaning} "
        for meaning, phrases in _GLOSSARIES[language].items()
        for phrase in phrases.split()
    }
    pattern = re.compile(rf"(?<![{LETTER}])(?:{any_of(english)})(?![{LETTER}])")
    return lambda text: pattern.sub(lambda found: english[" ".join(found[0].split())], text)
