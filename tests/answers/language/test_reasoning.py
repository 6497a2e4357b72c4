import pytest

from evalrepo.answers.language.reasoning import answer_alone, without_reasoning


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Perhaps 2?</think>It is 5.",
        "<Thinking>\nPerhaps 2?\n</Thinking>\n\nIt is 5.",
        '<reasoning effort="high">Perhaps 2?</reasoning> It is 5.',
        "Perhaps 2?\n</think>\nIt is 5.",
        "<think>Or <think>2</think> perhaps 2?</think>It is 5.",
        "It is 5.<think>Perhaps 2?",
        "<think>2</think>It is 5.<think>2</think>",
        "[THINK]Perhaps 2?[/THINK]It is 5.",
        "◁think▷Perhaps 2?◁/think▷It is 5.",
        "<|channel|>analysis<|message|>2?<|end|><|start|>assistant<|channel|>final<|message|>It is 5.<|return|>",
        "analysisPerhaps 2?assistantfinalIt is 5.",
    ],
)
def test_reasoning_is_left_out_however_it_is_marked(reply):
    blanked = without_reasoning(reply)
    assert (answer_alone(reply), blanked.strip()) == ("It is 5.", "It is 5.")
    assert (len(blanked), blanked.index("It is")) == (len(reply), reply.index("It is"))


@pytest.mark.parametrize(
    "reply", ["", " I think 2 < 5 [1]. ", "Models write `<think>` and `</think>` first."]
)
def test_other_text_is_unchanged(reply):
    assert answer_alone(reply) == without_reasoning(reply) == reply
