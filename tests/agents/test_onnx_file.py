import pickle

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.external.probe import probe_games
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.export import METADATA_KEY, Export

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")
WEIGHTS = np.random.default_rng(0).normal(size=(43, 3)).astype(np.float32)


def write(path, weights=WEIGHTS, last="Identity", metadata=None, batch="n", **saving):
    """A linear policy, whose critic is a sigmoid of its mean logit."""
    helper = onnx.helper
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["z"]),
        helper.make_node(last, ["z"], ["out"]),
        helper.make_node("ReduceMean", ["z"], ["mean"], axes=[1]),
        helper.make_node("Sigmoid", ["mean"], ["value"]),
    ]
    given, *outputs = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [batch, size])
        for name, size in (("x", 43), ("out", 3), ("value", 1))
    )
    stored = [onnx.numpy_helper.from_array(weights, "w")]
    graph = helper.make_graph(nodes, "policy", [given], outputs, stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    if metadata:
        model.metadata_props.add(key=METADATA_KEY, value=metadata)
    onnx.save(model, path, **saving)
    return path


@pytest.mark.parametrize("weights", [WEIGHTS, WEIGHTS * 0], ids=["distinct", "tied"])
@pytest.mark.parametrize("prefix", ["", "sample:"])
def test_an_onnx_export_plays_the_games_of_its_source(tmp_path, weights, prefix):
    rules, architecture = Rules(faces=4), Architecture("mlp", ())
    arrays = {"logits.weight": weights, "logits.bias": np.zeros(3, np.float32)}
    export = Export(rules, architecture, arrays)
    export.save(source := tmp_path / "policy.safetensors")
    file = write(tmp_path / "policy.onnx", weights, metadata=export.metadata())
    cards = [kb.evaluate(f"{prefix}{f}", "greedy", games=200, adjust=False) for f in (source, file)]
    assert cards[0]["results"] == cards[1]["results"]
    assert cards[0]["rules"] == cards[1]["rules"] == rules.options()


@pytest.mark.parametrize("last", ["Identity", "Softmax"])
def test_a_users_file_gives_logits_or_probabilities_and_values(tmp_path, last):
    file = write(tmp_path / "mine.onnx", last=last)
    observations, masks = probe_games(Rules()).observe()
    logits = observations @ WEIGHTS
    weights = np.exp(logits) * masks
    agent = pickle.loads(pickle.dumps(kb.load_opponent(file)))
    np.testing.assert_array_equal(agent.act_batch(observations, masks), weights.argmax(axis=1))
    sampled = kb.load_opponent(f"sample:{file}").probabilities(observations, masks)
    np.testing.assert_allclose(sampled, weights / weights.sum(axis=1, keepdims=True), atol=1e-4)
    expected = 1 / (1 + np.exp(-logits.mean(axis=1)))
    np.testing.assert_allclose(agent.values(observations, masks), expected, atol=1e-5)


@pytest.mark.parametrize("batch", [1, 32])
@pytest.mark.parametrize("count", [1, 32, 70])
def test_a_file_with_a_fixed_batch_plays_batches_of_any_size(tmp_path, batch, count):
    fixed, free = (kb.load_opponent(write(tmp_path / f"{n}.onnx", batch=n)) for n in (batch, "n"))
    seen = [each[:count] for each in probe_games(Rules()).observe()]
    np.testing.assert_array_equal(fixed.act_batch(*seen), free.act_batch(*seen))
    np.testing.assert_allclose(fixed.values(*seen), free.values(*seen), atol=1e-5)


def test_a_nan_is_an_error_and_weights_kept_elsewhere_leave_the_hash_unknown(tmp_path):
    with pytest.raises(ValueError, match="NaN at the position"):
        kb.evaluate(write(tmp_path / "nan.onnx", WEIGHTS * np.nan), "random", games=2)
    apart = write(tmp_path / "apart.onnx", save_as_external_data=True, size_threshold=0)
    assert kb.load_opponent(apart).fingerprint() is None
    assert kb.load_opponent(write(tmp_path / "whole.onnx")).fingerprint()


@pytest.mark.parametrize("shapes", [[[1, "n", 64]], [["n", 64]], [["n", 3], ["n", 64]]], ids=str)
def test_a_recurrent_state_is_refused_and_the_error_says_where_the_masks_go(tmp_path, shapes):
    model = onnx.load(file := write(tmp_path / "recurrent.onnx"))
    for k, shape in enumerate(shapes):
        state = onnx.helper.make_tensor_value_info(f"h{k}", onnx.TensorProto.FLOAT, shape)
        model.graph.input.append(state)
    onnx.save(model, file)
    with pytest.raises(ValueError, match=r"second.* the action masks.*recurrent state"):
        kb.load_opponent(file)
