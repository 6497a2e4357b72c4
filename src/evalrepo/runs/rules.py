"""From an environment's `gate:` to the rules of one run."""

from dataclasses import replace
from decimal import Decimal

from evalrepo.definitions.settings import Settings
from evalrepo.grading.gate import Rules


def rules_for(settings: Settings, min_pass_rate: Decimal | None) -> Rules:
    gate = settings.read("gate").gate
    return with_rate(Rules(gate.min_pass_rate, max_slowdown=gate.max_slowdown), min_pass_rate)


def with_rate(rules: Rules, min_pass_rate: Decimal | None) -> Rules:
    """A flag may raise a base's gate, and never lower it."""
    if min_pass_rate is None or (rules.review and min_pass_rate < rules.min_pass_rate):
        return rules
    return replace(rules, min_pass_rate=min_pass_rate, from_flag=True)
