"""Our ONNX graphs against reference outputs, and what is read from a model's files."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from tiny_models import BERT, EMBEDDERS, RERANKERS, VOCABULARY, write_model

from codelode.contract import paths, settings
from codelode.contract.errors import CodelodeError
from codelode.contract.settings import Settings, load_settings
from codelode.models import calibration
from codelode.models.catalog import EMBEDDER, FAST, PROFILES, RERANKER, known_model
from codelode.models.choice import Choice, choices_of
from codelode.models.embedder import Embedder
from codelode.models.prepare import prepare
from codelode.models.reranker import Reranker
from codelode.models.serving import open_model

REFERENCE, OTHERS = (
    json.loads((Path(__file__).parent / f"data/reference_{name}.json").read_text()) for name in ("vectors", "models")
)
TEXTS, TOKENIZER = REFERENCE["texts"], RERANKER.tokenizer_file
pytestmark = pytest.mark.usefixtures("models")


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """Writes a model's folder. What is converted from it stays out of the user's cache."""
    monkeypatch.setattr(paths, "models_dir", lambda: str(tmp_path / "converted"))
    return lambda config=BERT, name="model", **recipe: write_model(tmp_path / name, TOKENIZER, config, **recipe)


def least_cosine(model, precision, reference):
    embedder = Embedder(model, precision)
    vectors = np.concatenate([embedder.embed(TEXTS[1:2], is_query=True), embedder.embed(TEXTS)])
    return (vectors * reference).sum(axis=1).min()


@pytest.mark.parametrize(("precision", "least"), [("int8", 0.999), ("float32", 0.9999)])
def test_vectors_match_sentence_transformers(precision, least):
    """float32 is the GPU's graph, and takes all texts in one padded batch."""
    assert REFERENCE["fingerprint"] == EMBEDDER.fingerprint
    assert (Embedder(EMBEDDER, precision).embed(TEXTS) * REFERENCE["vectors"]).sum(axis=1).min() >= least


def test_the_reranker_matches_sentence_transformers():
    assert Reranker(RERANKER).answer(TEXTS[1], TEXTS) == pytest.approx(REFERENCE["logits"], abs=0.25)


def test_the_fast_profile_matches_sentence_transformers_and_is_scaled_to_the_default():
    assert least_cosine(prepare(FAST.name, "int8"), "int8", OTHERS["fast"]) >= 0.999
    embed, loaded = open_model(choices_of(Settings(profile="fast"))["model"], Settings(), "cpu", pytest.fail)
    related, unrelated = embed(TEXTS[3:6:2]) @ embed(TEXTS[1:2], True)[0] * loaded.scale.factor + loaded.scale.offset
    assert [related, unrelated] == pytest.approx(
        Embedder(EMBEDDER).embed(TEXTS[3:6:2]) @ Embedder(EMBEDDER).embed(TEXTS[1:2])[0], abs=0.05
    )


def test_the_levels_of_the_default_models_are_current():
    assert calibration.cosine_levels(Embedder(EMBEDDER).embed) == pytest.approx(calibration.COSINES, abs=0.003)
    assert calibration.score_levels(Reranker(RERANKER).answer) == pytest.approx(calibration.LOGITS, abs=0.3)


@pytest.mark.parametrize("name", EMBEDDERS)
def test_pooling_prompts_and_limits_come_from_the_models_files(tiny, name):
    folder = str(tiny(**EMBEDDERS[name]))
    for precision, least in (("float32", 0.9998), ("int8", 0.995)):
        assert least_cosine(prepare(folder, precision), precision, OTHERS[name]) >= least


@pytest.mark.parametrize("name", RERANKERS)
def test_modernbert_rerankers_match_sentence_transformers(tiny, name):
    folder = str(tiny(**RERANKERS[name]))
    for precision, error in (("float32", 0.005), ("int8", 0.15)):
        logits = Reranker(prepare(folder, precision), precision).answer(TEXTS[1], TEXTS)
        assert logits == pytest.approx(OTHERS[name], abs=error)


def ship_graph(folder, *more_inputs):
    """One that looks its tokens up in a table, which lies in a file of its own."""
    table = np.random.default_rng(0).standard_normal((VOCABULARY, 8), np.float32)
    names = ("input_ids", "attention_mask", *more_inputs)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "lookup",
        [helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"]) for name in names],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    (folder / "onnx").mkdir()
    onnx.save(model, folder / "onnx/model.onnx", save_as_external_data=True, location="model.onnx_data")
    return table


def test_another_architecture_runs_from_the_onnx_that_it_ships(tiny):
    table = ship_graph(folder := tiny(BERT | {"model_type": "other"}))
    for precision in ("int8", "float32"):
        embedder = Embedder(prepare(str(folder), precision), precision)
        means = np.array([table[embedder.tokenize(text).ids].mean(axis=0) for text in TEXTS])
        assert embedder.embed(TEXTS) == pytest.approx(means / np.linalg.norm(means, axis=1, keepdims=True), abs=1e-5)


def test_fewer_dimensions_are_the_first_ones_and_have_their_own_fingerprint(tiny):
    name = prepare(str(tiny()), "int8").name
    (whole, loaded), (short, cut), (_, same) = (
        open_model(Choice(name, dimensions=count), Settings(), "cpu", pytest.fail) for count in (0, 8, 32)
    )
    start = whole(TEXTS)[:, :8]
    assert short(TEXTS) == pytest.approx(start / np.linalg.norm(start, axis=1, keepdims=True), abs=1e-6)
    assert cut.fingerprint != loaded.fingerprint == same.fingerprint
    for choice, cause in ((Choice(name, dimensions=33), "has 32 dimensions"), (Choice(name, True), "is no reranker")):
        with pytest.raises(CodelodeError, match=cause):
            open_model(choice, Settings(), "cpu", pytest.fail)


def test_a_folders_fingerprint_follows_its_content_and_not_its_place(tiny):
    first = prepare(str(tiny()), "int8")
    assert known_model(str(tiny(name="copy"))).fingerprint == first.fingerprint
    assert prepare(str(tiny(seed=1)), "int8").fingerprint != first.fingerprint


def cut_off(file):
    file.write_bytes(file.read_bytes()[:-20])


@pytest.mark.parametrize(
    ("recipe", "harm", "message"),
    [
        ({"config": {"model_type": "t5", "architectures": ["T5Model"]}}, None, "is T5Model, and it ships no ONNX.*Use"),
        ({"config": BERT | {"hidden_act": "silu"}}, None, "its activation is silu"),
        ({"config": BERT | {"num_hidden_layers": 5}}, None, "it lacks 'encoder.layer.4"),
        ({"config": BERT | {"architectures": ["BertForSequenceClassification"]}}, None, "several labels"),
        ({"pooling": {"pooling_mode": ["cls", "mean"]}}, None, "pools by cls and mean"),
        ({"config": BERT | {"model_type": "other"}}, lambda f: ship_graph(f, "past"), "wants the input past"),
        ({}, lambda folder: cut_off(folder / "model.safetensors"), "cut off or damaged.*Copy the model's files"),
        ({}, lambda folder: cut_off(folder / "config.json"), "config.json of the model .* is damaged"),
        ({}, lambda folder: cut_off(folder / "tokenizer.json"), "tokenizer.json of the model .* is damaged"),
        ({}, lambda folder: (folder / "tokenizer.json").unlink(), "has no tokenizer.json"),
        ({}, lambda folder: (folder / "config.json").unlink(), "has no config.json"),
    ],
)
def test_a_model_that_cannot_run_says_why_and_leaves_nothing_behind(tiny, tmp_path, recipe, harm, message):
    folder = tiny(**recipe)
    if harm:
        harm(folder)
    with pytest.raises(CodelodeError, match=message):
        prepare(str(folder), "int8")
    assert not list(tmp_path.glob("converted/*"))


def test_a_name_overrides_its_profile_and_docs_follow_the_code():
    assert tuple(PROFILES) == settings.CHOICES["profile"]
    chosen = choices_of(Settings(profile="quality", model="~/mine/", dimensions=64))
    assert chosen["model"] == chosen["docs_model"] == Choice(str(Path.home() / "mine"), dimensions=64)
    assert chosen["reranker"] == Choice(PROFILES["quality"][1], is_reranker=True)
    assert choices_of(Settings(docs_model="a/b", dimensions=64))["docs_model"] == Choice("a/b")


@pytest.mark.parametrize(
    ("line", "next_step"),
    [
        ('profile = "best"', "fast, default, quality"),
        ('model = "./here"', "a folder's path from /"),
        ('docs_model = "cohere:embed"', "openai, voyage"),
        ("reranker = 3", "Hub name"),
        ("dimensions = -1", "0 for all"),
        ('provider_urls.ollama = "me:secret@host"', "http://localhost:11434"),
        ('provider_keys.opnai = "secret"', "openai, voyage"),
        ('provider_keys = "secret"', "Use a table"),
        ('milvus_uri = "secret.db"', "Use a URL"),
        ('milvus_token = "a secret"', "without spaces"),
    ],
)
def test_a_bad_setting_is_refused_without_showing_a_secret(tmp_path, monkeypatch, line, next_step):
    monkeypatch.setenv("CODELODE_HOME", str(tmp_path))
    (tmp_path / "settings.toml").write_text(line)
    with pytest.raises(CodelodeError, match=next_step) as refusal:
        load_settings()
    assert "secret" not in refusal.value.message.replace(str(tmp_path), "")
