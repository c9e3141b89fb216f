"""Write `reference.md` from the docstrings of the public names: `python docs/make_reference.py`."""

import ast
import inspect
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name

import sentstat
import sentstat.core

PAGE = Path(__file__).with_name("reference.md")
SECTIONS = {
    "The package": {"sentstat": " ".join(sorted(sentstat.__all__))},
    "Results": {
        "sentstat.index.index": "Changes StaleIndexWarning",
        "sentstat.sets": "Statistics",
        "sentstat.text.vocabulary": "Tokens",
        "sentstat.tools.classify": "Prediction",
        "sentstat.tools.compare": "Comparison Change",
        "sentstat.tools.dedupe": "Duplicates Group Near",
        "sentstat.tools.embed": "Embedded",
        "sentstat.tools.explain": "Word Explanation",
        "sentstat.tools.plot": "Plotted",
        "sentstat.tools.summarize": "Summary",
        "sentstat.tools.topics": "Topics Topic",
    },
    "Integrations": {
        "sentstat.integrations.datasets": "embed_dataset",
        "sentstat.integrations.langchain": "SentstatEmbeddings SentstatRetriever",
        "sentstat.integrations.mteb": "MtebEncoder",
        "sentstat.integrations.ray": "embed_dataset embed_parquet",
        "sentstat.integrations.senteval": "SentEvalHooks",
        "sentstat.integrations.sklearn": "SentstatVectorizer FewShotClassifier",
    },
    "Training": {
        "sentstat.training.corpus": "CorpusSpec",
        "sentstat.training.pipeline": "train_from_sources",
        "sentstat.training.tuning": "train_from_model",
    },
    "The core": {
        "sentstat.core": " ".join(sentstat.core.__all__),
        "sentstat.core.trainer": "seeded",
    },
}
_INTRODUCTION = """# Reference

`python docs/make_reference.py` makes this page from the docstrings.

`Texts` is a string, which is one text, or any iterable of strings, such as a list or a pandas or Arrow
column. An item that is not a string raises an error that is both a `SentstatError` and a `TypeError`.
`Floats` is a float32 NumPy array. An integration's `model` is an `Encoder`, the path of a model, or None
for the bundled one. A method that another library defines is described there.
"""
Definition = ast.FunctionDef | ast.ClassDef


def definitions(module: str, names: str) -> Iterator[tuple[str, Definition]]:
    """Each function and class by its full name. A class is followed by its documented methods."""
    for name in names.split():
        if name == "Corpus":  # A type alias has no docstring; `Source` describes it.
            continue
        node = ast.parse(inspect.getsource(resolve_name(f"{module}:{name}"))).body[0]
        yield f"{module}.{name}", node
        for member in node.body if isinstance(node, ast.ClassDef) else ():
            is_method = isinstance(member, ast.FunctionDef) and not member.name.startswith("_")
            if is_method and ast.get_docstring(member):
                yield f"{name}.{member.name}", member


def signature(node: Definition) -> str:
    """How it is called. A data class takes its public fields."""
    if isinstance(node, ast.FunctionDef):
        arguments = ast.unparse(node.args).removeprefix("self").removeprefix("cls").lstrip(", ")
        is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
        returned = ast.unparse(node.returns).strip("'")
        return f": {returned}" if is_property else f"({arguments}) -> {returned}"
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            return signature(member).removesuffix(" -> None")
    fields = [ast.unparse(each) for each in node.body if isinstance(each, ast.AnnAssign)]
    public = [each.partition(" = field(")[0] for each in fields if not each.startswith("_")]
    return f"({', '.join(public)})" if public else ""


def page() -> str:
    parts = [_INTRODUCTION]
    for title, modules in SECTIONS.items():
        parts.append(f"## {title}\n")
        for module, names in modules.items():
            for name, node in definitions(module, names):
                heading = f"### {name}\n\n" if name.startswith(module) else ""
                call = (node.name if heading else name) + signature(node)
                parts.append(f"{heading}**`{call}`**\n\n{ast.get_docstring(node)}\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
