import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.data.redaction import BLOT, redact

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "Zq7xK2mP9vL4nR8tW3yB6cD1fG5hJ0sA" + "e8Uo"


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
    ],
)
def test_a_credential_goes_and_the_rest_stays(text, secret):
    assert redact(text.format(secret)) == text.format(BLOT)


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
