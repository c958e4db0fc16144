import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.data.redaction import BLOT, redact

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "Zq7xK2mP9vL4nR8tW3yB6cD1fG5hJ0sA" + "e8Uo"
HEX = "4be07d1c92a6f3580e7b" + "c41d96a2f05873e1b6d9"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("vllm serve m --api-key {} --port 80", "hunter22"),
        ("vllm serve m --api-key={} --port 80", "letmein"),
        ("hf auth login --token {}", RANDOM),
        ("export HF_TOKEN={} && run", RANDOM),
        ("docker run -e AWS_SECRET_ACCESS_KEY='{}' image", "a/b+" + RANDOM),
        ('os.environ["WANDB_API_KEY"] = "{}"', "0f" * 20),
        ('{{"password": "{}"}}', "correct-horse"),
        ('curl -H "Authorization: Bearer {}" host', RANDOM),
        ("my api key is fine: {} fails", "sk-" + RANDOM),
        ("login({})", "hf_" + RANDOM),
        ("git clone https://{}@example.com/a.git", "ghp_" + RANDOM),
        ("GITLAB {} here", "glpat-" + RANDOM[:20]),
        ("pip install -i https://me:{}@example.com/simple torch", "hunter2"),
        ("id {} was refused", "AKIA" + "QWERTYUIOPASDFGH"),
        ("cookie {} expired", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        ("posted with {} today", f"xoxb-1234567890-1234567890-{RANDOM}"),
        ("https://hooks.slack.com/services/T01/B02/{}", RANDOM[:24]),
        ("it printed {} and stopped", "AIza" + RANDOM[:35]),
        ("it printed {} and stopped", "nvapi-" + HEX),
        ("it printed {} and stopped", "gsk_" + HEX),
        ("docker login -u me -p {} registry.example", "Tr1cky-pony"),
        ("curl -s -u me:{} https://example.com", "Tr1cky-pony"),
        ("DB_PASS={} ./start", "letmein"),
        ("--password={} --port 80", "Po(ny)Tr1cky!"),
        ("--password {} --port 80", "$ecretPony7"),
        ('--api-key "{}"', "correct horse battery"),
        ("https://me:{}@proxy.example:8080", "p@ny[7]"),
        ("http_proxy=me:{}@proxy:8080", "Tr1cky-pony"),
    ],
)
def test_a_credential_goes_and_the_rest_stays(text, secret):
    assert redact(text.format(secret)) == text.format(BLOT)


@pytest.mark.parametrize("key", [HEX, RANDOM, "3f2b8c1e-7d4a-4e96-b05c-" + "a1d9e6f47c28"])
@pytest.mark.parametrize(
    "text",
    [
        'os.environ.setdefault("OPENAI_API_KEY", "{0}")',
        'args = ["--api-key", "{0}"]',
        'API_KEY: str = "{0}"',
        "WANDB_KEY={0} HF_TOKEN_READ={0} python train.py",
        "vllm serve --api-key \\\n  {0}",
        "vllm serve --api-key {0} {0} --port 80",
        "'api_key': ['{0}']",
        '"token":\n    "{0}"',
        "Incorrect API key provided: {0}",
        "wandb login {0}",
        "git clone https://{0}@example.com/a.git",
        "https://example.com/model.bin?version=2&sig={0}&part=1",
        "Authorization: Basic {0}",
    ],
)
def test_a_random_value_near_a_secrets_name_goes_in_any_syntax(text, key):
    assert redact(text.format(key)) == text.format(BLOT)


@pytest.mark.parametrize("line_end", ["\n", "\\n", " "])
def test_a_private_key_goes_whole(line_end):
    key = line_end.join(["-----BEGIN RSA PRIVATE" + " KEY-----", RANDOM, RANDOM, "-----END RSA PRIVATE KEY-----"])
    assert RANDOM not in redact(f"before {key} after")
    assert redact(f"before {key} after").endswith("after")


@pytest.mark.parametrize(
    "text",
    [
        "--max-num-batched-tokens 8192 --tokenizer meta-llama/Llama-3.1-8B-Instruct",
        "eos_token='<|end_of_text|>' pad_token_id=128001 time per token: 12.345678901234",
        'client = OpenAI(api_key="EMPTY"); token=os.environ["HF_TOKEN"]; api_key=args.api_key',
        "docker run -e HF_TOKEN=$HF_TOKEN -v /etc/passwd:/etc/passwd image",
        "[sudo] password for me: ",
        "rocm/pytorch@sha256:" + "0f" * 32,
        "undefined symbol: _ZN3c104impl3cow11cow_deleterEPv in hf_hub_download, HIP 6.4.43482.1",
        "error: expected unqualified-id before '(' token in std::basic_string<char16_t>",
        'api_key = "dummy"; secret = 12345; dict(api_key=api_key); password = getpass()',
        "vllm serve m --api-key token-abc123",
        "def connect(api_key: Optional, password=password):",
        "error: unexpected token v_mfma_f32_16x16x16f16, or token v_mfma_f32_32x32x16bf16",
        f"token generation broke in commit {HEX}, and the cache key is {HEX}",
        f"no token in /root/.cache/hub/snapshots/{HEX}/config.json\n{HEX}",
        f"uses: example/configure-credentials-key@{HEX}",
        f"NO_PUBKEY {HEX[:16].upper()}, signing key {HEX.upper()}",
        "docker run -u 1000:1000 -p 8000:8000 rocm/vllm:latest@sha256:" + "0f" * 32,
    ],
)
def test_what_reports_are_made_of_stays(text):
    assert redact(text) == text


@given(
    st.lists(st.sampled_from(["token", "--api-key", "=", " ", '"', "\n", RANDOM, "sk-", "://a:b@", BLOT])).map("".join)
)
def test_a_second_pass_never_brings_anything_back(text):
    assert redact(redact(text)).count(RANDOM) <= redact(text).count(RANDOM) <= text.count(RANDOM)
    assert RANDOM not in redact(f"{text}\nHF_TOKEN={RANDOM}").rpartition("\n")[2]


def test_an_ordinary_log_does_not_load_the_library(monkeypatch):
    monkeypatch.setattr("rocm_triage.data.redaction._rules", lambda: pytest.fail("it was loaded"))
    log = f"{HEX} _ZN3c104impl3cow11cow_deleterEPv hipErrorNoBinaryForGpu /opt/rocm-6.4.1/lib/libamdhip64.so.6"
    assert redact(log) == log
