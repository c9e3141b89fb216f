import ast
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from docs import make_reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(name, cli):
    Path("notes.txt").write_text("A note.\nAnother note.\n")
    cli("embed", "notes.txt", "--posteriors", "notes.safetensors")
    scope = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / name).read_text("utf-8"), re.DOTALL):
        exec(code, scope)
    return scope


def test_the_encoder_examples_run(cli):
    assert examples("README.md", cli)["vectors"].shape == (2, 384)
    assert examples("docs/encoder.md", cli)["saved"].mean.shape == (2, 384)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
def test_the_worked_examples_run(cli, local_ray):
    import sentstat.integrations.spacy  # noqa: F401  An installed package has an entry point for it.

    examples("docs/examples.md", cli)
    assert pq.read_table("embedded").num_rows == 4


def test_the_core_example_learns_its_sets(cli):
    means = examples("docs/core.md", cli)["samples"].mean((1, 2))
    assert means[0] < -0.5 < 0.5 < means[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_current():
    assert make_reference.PAGE.read_text("utf-8") == make_reference.page()


def test_public_docstrings_name_what_is_taken_and_returned():
    lacking = []
    for modules in make_reference.SECTIONS.values():
        for name, node in (
            d for each in modules.items() for d in make_reference.definitions(*each)
        ):
            text, call = ast.get_docstring(node) or "", make_reference.signature(node)
            quoted = set(re.findall(r"\w+", " ".join(re.findall("`(.*?)`", text))))
            lacking += [
                (name, each) for each in set(re.findall(r"(?<=[(,]) ?\**(\w+): ", call)) - quoted
            ]
            if not text or (
                re.search("-> (?!None)", call) and not re.search("Returns|Yields", text)
            ):
                lacking.append((name, "result"))
    assert lacking == []


def test_the_model_card_is_about_the_bundled_model(encoder):
    assert encoder.fingerprint in (ROOT / "docs/model-card.md").read_text("utf-8")
