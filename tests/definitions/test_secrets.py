import pytest

from evalrepo.definitions.secrets import Secrets
from tests.loopback import Reply

TOKEN = "made-up-7f3a91c2"
HEADERS = 'retries: 0, headers: {Authorization: "Bearer ${AGENT_TOKEN}"}'


def echo(request):
    header = request.headers["Authorization"]
    return {
        "answer": f"6, says {header}",
        "extra": {header: [header]},
        "url": f"https://example.com/{header}",
    }


@pytest.mark.parametrize("suffix", ["", "\n", "\nsecond-line"])
@pytest.mark.parametrize("handler", [echo, lambda request: Reply("x" * 990 + str(request.headers) * 50, 401)])
def test_a_token_is_written_nowhere(project, http_agent, monkeypatch, handler, suffix):
    monkeypatch.setenv("AGENT_TOKEN", TOKEN + suffix)
    http_agent(handler, HEADERS)
    project.questions(q=5)
    commands = (
        ["run", "--output", "r.json", "--junit", "r.xml"],
        ["runs", "show", "latest", "q"],
        ["doctor"],
    )
    printed = "".join(project(*command).text for command in commands)
    written = (
        printed + project.read("r.json") + project.read("r.xml") + project.stored_bytes().decode("latin-1")
    )
    assert TOKEN[:9] not in written
    assert not project.run_refs() or "Bearer ${AGENT_TOKEN}" in project.read("r.json")


@pytest.mark.parametrize(
    ("settings", "value", "secret"),
    [
        ({"agent": {"headers": {"X-Anything": "${V}"}}}, TOKEN, True),
        ({"agent": {"headers": {"Authorization": "${V}"}}}, f"Bearer {TOKEN}", True),
        ({"agent": {"headers": {"Authorization": f"Bearer {TOKEN}"}}}, "", True),
        ({"agent": {"body": {"api_key": "${V}"}}}, TOKEN, True),
        ({"agent": {"url": "https://example.com/ask?token=${V}"}}, TOKEN, True),
        ({"agent": {"command": ["ask", "--api-key", "${V}"]}}, TOKEN, True),
        ({"agent": {"command": ["ask", "--password=${V}"]}}, TOKEN, True),
        ({"warehouse": {"url": "${V}"}}, f"postgresql://me:{TOKEN}@example.com/shop", True),
        ({"warehouse": {"connect_args": {"private_key_file_pwd": "${V}"}}}, TOKEN, True),
        ({"agent": {"command": ["curl", "-H", "X-Anything: ${V}"]}}, TOKEN, True),
        ({"agent": {"command": ["curl", "-H", f"Authorization: Bearer {TOKEN}"]}}, "", True),
        ({"agent": {"url": "https://${V}@example.com/ask"}}, TOKEN, True),
        ({"agent": {"url": "https://example.com/ask?v=1&sig=${V}"}}, TOKEN, True),
        ({"agent": {"body": {"pass": "${V}"}}}, TOKEN, True),
        ({"agent": {"body": {"partition_key": "${V}"}}}, TOKEN, False),
        ({"agent": {"command": ["ask", "--key", TOKEN]}}, "", False),
        ({"secrets": ["V"]}, TOKEN, True),
        ({"agent": {"version": "${V}"}}, TOKEN, False),
        ({"agent": {"body": {"max_tokens": "${V}"}}}, TOKEN, False),
    ],
)
def test_what_counts_as_a_secret(monkeypatch, settings, value, secret):
    monkeypatch.setenv("V", value)
    assert Secrets(settings).scrub(f"<{TOKEN}>") == ("<[secret]>" if secret else f"<{TOKEN}>")


def test_a_short_value_is_left_alone(monkeypatch):
    monkeypatch.setenv("V", "3")
    assert Secrets({"agent": {"headers": {"X-Version": "${V}"}}}).scrub("It was 3.") == "It was 3."


def test_a_password_typed_into_a_url_is_not_stored():
    settings = {"warehouse": {"url": "postgresql://me:abc@example.com/shop"}}
    assert (
        Secrets(settings).for_storing(settings)["warehouse"]["url"]
        == "postgresql://me:[secret]@example.com/shop"
    )


def test_an_inherited_key_is_a_secret(monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", TOKEN)
    assert Secrets({}).scrub(TOKEN) == "[secret]"


def test_a_masked_answer_is_not_called_wrong(project, http_agent, monkeypatch):
    monkeypatch.setenv("AGENT_COUNTRY", "Germany")
    http_agent(lambda request: "Germany", "headers: {X-Country: '${AGENT_COUNTRY}'}")
    project.questions(q="France")
    assert project("run", "--json").verdicts == {"q": None}
