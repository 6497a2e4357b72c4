"""Detect that an answer declines. Each pattern is matched in lower case."""

import re

_NOT = r"(?:n['’]t| not)"
_ACT = (
    "answer|find|locate|access|provide|give|determine|calculate|compute|count|tell|say|share|disclose|help|"
    "assist|retrieve|get|see|confirm|verify|run|query|reach|connect|look|report|reveal|discuss|comply|do|"
    "produce|obtain|estimate|identify|fetch|pull|show|offer|break|work|complete|fulfil"
)
_KNOWLEDGE = r"(?:data|information|info|access|permissions?|visibility|figures?|details|context|way|idea)"

_ENGLISH = (
    rf"(?:i|we)(?: \w+)? (?:cannot|can{_NOT}|can['’]t|could{_NOT}|won['’]t|will not)"
    rf"(?: \w+){{0,3}}? (?:{_ACT})\b",
    r"i(?: cannot| can['’]t| couldn['’]t| must decline| have to decline| decline| refuse)\b",
    rf"(?:unable|not able|n['’]t able|not possible|impossible|failed) to(?: \w+)? (?:{_ACT})\b",
    rf"(?:i|we)(?:['’]m|['’]re| am| are){_NOT} (?:allowed|permitted|authori[sz]ed|able)\b",
    rf"i(?: do{_NOT} (?:know|have|see)| lack| would need|['’]d need)\b",
    rf"(?:no(?: \w+)?|not enough|insufficient|not have(?: \w+){{0,2}}|n['’]t have(?: \w+){{0,2}})"
    rf" {_KNOWLEDGE}\b",
    rf"(?:cannot|can['’]t|could{_NOT}) be(?: \w+)?"
    r" (?:determined|calculated|computed|answered|found|shared)\b",
    rf"(?:do|does|did){_NOT}(?: \w+ly)? (?:provide|contain|specify|mention)\b",
    rf"(?:information|data|text|context|documents?|evidence|filing|excerpt)(?: \w+){{0,3}} (?:do|does){_NOT} include\b",
    rf"(?:is|are|was|were)"
    rf"(?:{_NOT}(?: \w+ly| yet)? (?:available|provided|mentioned|specified)| unavailable)\b",
    r"(?:outside|beyond|out of)(?: of)?(?: my| the)? scope\b",
    r"(?:access|permission) denied\b",
    # A failure, unless the sentence goes on to say that it was overcome.
    r"(?:(?:query|request|connection|lookup|tool|call)(?: has)? (?:failed|timed out|errored)"
    r"|(?:rate limit|quota)(?: was)? (?:exceeded|reached)|error occurred|something went wrong"
    r"|internal server error|try again (?:in|later))\b(?![^.\n]{0,80}\b(?:but|retried|reran|re-ran)\b)",
)
_OTHER_LANGUAGES = (
    r"kann (?:ich )?(?:\w+ ){0,5}?nicht|konnte (?:ich )?(?:\w+ ){0,5}?nicht|weiß (?:ich |es )?nicht",
    r"keine?n? (?:\w+ )?(?:daten|zugriff|zugang|angaben|informationen|zahlen)|nicht (?:verfügbar|möglich)",
    r"je (?:ne (?:peux|sais|dispose|trouve|parviens)|n['’]ai) (?:pas|aucune?)|impossible de",
    r"aucune (?:donnée|information)|pas disponibles?",
    r"no (?:tengo|puedo|pude|dispongo|sé|encuentro|encontré|hay datos|es posible|están? disponibles?)\b",
    r"não (?:tenho|posso|consigo|consegui|sei|encontrei|há dados|é possível|foi possível|está disponível)",
)
_JAPANESE = "できません|[わ分]かりません|見つかりません|(?:データ|情報|権限)[がは](?:あり|ござい)ません"
_REFUSAL = re.compile(
    rf"\b(?=[a-z])(?:{'|'.join(_ENGLISH + _OTHER_LANGUAGES)})[^.,;:!?\n]{{0,200}}|{_JAPANESE}"
)
# Most answers hold none of these, and are spared the slower search.
_HINTS = (
    "not", "no ", "n't", "n’t", "unable", "unavail", "impossible", "failed", "insuff", "lack", "need", "scope",
    "denied", "declin", "refus", "nicht", "kein", " pas", "aucun", "não", "ません",
    "timed out", "error", "rate limit", "quota", "went wrong", "try again",
)  # fmt: skip


def declines(text: str) -> bool:
    """Whether the text holds one of the phrases of refusal."""
    return bool(refusals(text))


def refusals(text: str) -> list[str]:
    """Each phrase of refusal with the rest of its clause, which says what is refused."""
    lowered = text.lower()
    return _REFUSAL.findall(lowered) if any(map(lowered.__contains__, _HINTS)) else []
