import pytest

from rocm_triage.data.errors import InputError
from rocm_triage.data.tables import using_tables
from rocm_triage.data.tables.applications import application_title, applications, in_own_terms
from rocm_triage.data.tables.catalogue import load_catalogue
from rocm_triage.data.types.environment import value_of
from support.environments import fenced, read

LLAMA_FORM = "### Name and Version\n\n{}\n\n### GGML backends\n\nHIP\n\n### Models\n\nunsloth/Tiny-9B-GGUF"


def application(body, **more):
    found = read(body, **more)
    return value_of(found.framework), value_of(found.framework_version)


@pytest.mark.parametrize(
    ("body", "name", "version"),
    [
        (LLAMA_FORM.format("version: 7105 (3c4d5e6)\nbuilt with GNU 13.3.0"), "llama.cpp", "b7105"),
        (LLAMA_FORM.format("b6810"), "llama.cpp", "b6810"),
        (LLAMA_FORM.format("6810") + "\n\nOllama has it too.", "llama.cpp", "b6810"),
        (LLAMA_FORM.format("built with GNU 13.3.0"), "llama.cpp", None),
        (fenced("build: 3c4d5e6f (7105)"), "llama.cpp", "b7105"),
        (fenced(r"D:\llama-b7146-windows-rocm> .\llama-cli.exe"), "llama.cpp", "b7146"),
        ("Source: llama.cpp, git revision 9f8e7d6c5b4a39281706.", "llama.cpp", "commit 9f8e7d6"),
        ("### Ollama version\n\n0.13.2", "ollama", "0.13.2"),
        (fenced('msg="Listening on [::]:11434 (version 0.9.6)"\nbuild: 7105 (3c4d5e6)'), "ollama", "0.9.6"),
        (fenced('msg="Listening on [::]:11434 (version 0.0.0)"'), "ollama", None),
        ("**Which version of LM Studio?**\n0.3.31\n\n**Which operating system?**\n11", "lm-studio", "0.3.31"),
        (fenced("llama.cpp-win-x86_64-amd-rocm-avx2@1.52.0"), "lm-studio", None),
        (fenced("pytorch version: 2.8.0\nComfyUI version: 0.4.1"), "comfyui", "0.4.1"),
        ("# ComfyUI Error Report\n- **ComfyUI Version:** 0.3.60\n- **PyTorch Version:** 2.8.0", "comfyui", "0.3.60"),
        (fenced("PyTorch version       : 2.9.1\nvLLM Version          : 0.14.1"), "vllm", "0.14.1"),
        (fenced("Initializing a V1 LLM engine (v0.11.2) with config: model='tiny'"), "vllm", "0.11.2"),
        (fenced("python3 -m sglang.check_env\nPyTorch: 2.8.0\nsglang: 0.5.4\nvllm: 0.9.2"), "sglang", "0.5.4"),
        (fenced("jax:    0.6.0\njaxlib: 0.6.0\njax.devices (1 total, 1 local): [RocmDevice(id=0)]"), "jax", "0.6.0"),
        ("### TensorFlow version\n\ntf 2.18.1", "tensorflow", "2.18.1"),
        ("I tried TensorFlow releases 2.18.1 and 2.19.0.", "tensorflow", "2.18.1"),
        ("### Name and Version\n\nmy-tool 1.2", None, None),
        ("It crashes with unsloth/Tiny-9B-GGUF.", None, None),
        ("The textures are wrong. I open the exported file in Blender to look at it.", None, None),
        ("Rendering crashes in Blender 4.2.", "blender", "4.2"),
    ],
)
def test_an_application_is_known_by_its_form_its_banner_or_its_name(body, name, version):
    assert application(body) == (name, version)


def test_an_issue_on_an_applications_tracker_is_about_it():
    assert application("It crashes.", ref="ollama/ollama#1") == ("ollama", None)
    assert application("", title="ComfyUI crashes", ref="pytorch/pytorch#1") == ("comfyui", None)


@pytest.mark.parametrize("padding", ["", "   "])
def test_a_dump_gives_the_rocm_of_the_wheel(padding):
    found = read(fenced(f"ROCM used to build PyTorch{padding}: 7.0.51831-a3e329ad8"))
    assert found.rocm_wheel.value.startswith("7.0")


def test_requests_are_put_in_the_applications_own_terms():
    def asked(request, body):
        return in_own_terms(request, "usual", read(body))

    assert asked("rocm-version", "Ollama crashes.") is None
    assert "journalctl" in asked("rocminfo", "Ollama crashes on Ubuntu.")
    assert "server.log" in asked("rocminfo", "Ollama crashes on Windows 11.")
    assert "torch.version.hip" in asked("rocm-version", "DeepSpeed crashes.")
    assert asked("rocm-version", "llama.cpp crashes.") == asked("rocm-version", "It crashes.") == "usual"


def test_the_table_names_only_requests_and_applications_that_exist():
    for each in applications().values():
        assert {*each.ask, *each.ask_on_windows} <= load_catalogue().requests.keys()
        assert each.built_on in {"", *applications()}


def test_one_entry_adds_an_application_and_a_short_row_changes_one(tmp_path):
    entry = '[painter]\ntitle = "The Painter"\nbanner = ["Painting with v{version}"]\nbundles_rocm = true'
    (tmp_path / "applications.toml").write_text(entry)
    (tmp_path / "frameworks.csv").write_text("name,spellings\nollama,llama box\n")
    with using_tables(tmp_path):
        assert application(fenced("Painting with v3.1")) == ("painter", "3.1")
        assert application_title("painter") == "The Painter"
        assert in_own_terms("rocm-version", "usual", read("Painter crashes.")) is None
        assert application("Llama Box crashes with llama.cpp.")[0] == "ollama"


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("[app]\nbaner = []", "unknown key app.baner"),
        ('[app]\nbanner = ["App {release}"]', "{release} is not one of"),
        ('[app]\nbanner = ["{version}"]', "must begin with a word"),
        ('[app]\nbanner = ["App {version} {version}"]', "may repeat only"),
        ('[app]\nbackend = ["App"]', "lacks {backend}"),
        ('["My App"]', "My App"),
    ],
)
def test_a_bad_entry_is_named(tmp_path, entry, words):
    (tmp_path / "applications.toml").write_text(entry)
    with using_tables(tmp_path), pytest.raises(InputError) as error:
        applications()
    assert words in str(error.value) and "applications.toml" in str(error.value)
