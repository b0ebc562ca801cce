import json
import zipfile
from contextlib import suppress

import gymnasium
import numpy as np
import onnxruntime
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st
from sb3_contrib import MaskablePPO

import knucklebones_env as kb
import knucklebones_training as training
from knucklebones_env.errors import InputError
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.export import Export
from knucklebones_training.networks.network import Network
from knucklebones_training.networks.onnx_export import write_onnx
from support import COMBINATIONS, FIXTURES, random_legal

KINDS = "rows", "flat", "equivariant", "gated"
CASES = [(kind, rules) for kind in KINDS for rules in COMBINATIONS]
CASES += [("mlp", COMBINATIONS[-1]), ("afterstate", {"faces": 4}), ("value", {})]


def is_traced(kind, rules):
    """Tracing for ONNX takes seconds, so it has no variation or all three."""
    return kind == "afterstate" or (kind != "value" and len(rules) in (0, 3))


def positions(**rules):
    env, rng = kb.BatchEnv(60, **rules), np.random.default_rng(0)
    steps = [env.reset(seed=0)]
    for _ in range(30):
        steps.append(env.step(random_legal(steps[-1].masks, rng)))
    return [np.concatenate([step[part] for step in steps]) for part in range(2)]


@pytest.mark.parametrize(
    ("kind", "rules", "onnx"),
    [(*case, False) for case in CASES]
    + [pytest.param(*case, True, marks=pytest.mark.slow) for case in CASES if is_traced(*case)],
)
def test_an_export_has_the_torch_networks_moves_and_values(tmp_path, kind, rules, onnx):
    network = Network(
        Architecture(kind, (24, 10) if kind == "gated" else (24,), scale_inputs=True, critic=True),
        Rules(**rules),
        seed=0,
        half=False,
    )
    observations, masks = positions(**rules)
    with torch.no_grad():
        for weight in network.weights:
            weight += 0.1 * torch.randn(weight.shape, generator=torch.Generator().manual_seed(1))
        logits, q_values = network(torch.from_numpy(observations))
        logits, q_values = logits.numpy(), q_values.expand_as(logits).numpy()
    best = np.where(masks, logits, -np.inf).argmax(axis=1)
    values = (q_values[np.arange(len(best)), best].clip(-1, 1) + 1) / 2
    files = [tmp_path / "policy.safetensors"] + [tmp_path / "policy.onnx"] * onnx
    network.export().save(files[0])
    np.testing.assert_allclose(Export.load(files[0]).values(observations, masks), values, atol=1e-4)
    if onnx:
        write_onnx(network.export(), files[1])
        assert b"site-packages" not in files[1].read_bytes()
        feed = {"observation": observations, "action_mask": masks}
        (onnx_values,) = onnxruntime.InferenceSession(files[1]).run(["value"], feed)
        np.testing.assert_allclose(onnx_values, values, atol=1e-4)
    for file in files:
        moves = kb.load_opponent(file, **rules).act_batch(observations, masks)
        np.testing.assert_array_equal(moves, best)
        with pytest.raises(ValueError, match=r"plays the rules '.+', but .* 'classic faces=2'"):
            kb.load_opponent(file, faces=2)


@pytest.mark.parametrize("rules", [{}, {"lines": True}])
def test_the_row_encoder_takes_rows_as_interchangeable_except_under_lines(rules):
    export = Network(
        Architecture("rows", (16,), critic=True), Rules(**rules), seed=0, half=False
    ).export()
    export.weights["logits.weight"] *= 1000
    states = (kb.State.start(p, **rules).roll(2) for p in ("1,2,-/3,-,4", "-,2,1/4,-,3"))
    one, other = export.logits(np.array([state.observation()["observation"] for state in states]))
    assert np.allclose(one, other[::-1], atol=0.01) == (not rules)


@pytest.mark.parametrize(
    ("rules", "policy_kwargs"),
    [({}, {}), ({"open_hand": True}, {"net_arch": [20], "activation_fn": torch.nn.ReLU})],
)
def test_a_users_own_model_exports_with_one_call(tmp_path, rules, policy_kwargs):
    env = gymnasium.make("knucklebones_env:Knucklebones-v0", **rules)
    model = MaskablePPO("MlpPolicy", env, n_steps=64, policy_kwargs=policy_kwargs, seed=0).learn(64)
    file = training.export_policy(model, tmp_path / "mine.safetensors")
    observations, masks = positions(**rules)
    np.testing.assert_array_equal(
        kb.load_opponent(file, **rules).act_batch(observations, masks),
        model.predict(observations, action_masks=masks, deterministic=True)[0],
    )
    with pytest.raises(ValueError, match="rule options"):
        training.export_policy(model, file, lines=True, force=True)


def test_an_export_from_before_critics_says_that_it_has_none():
    old = Export.load(FIXTURES / "rows-v1.safetensors")
    assert not old.has_critic
    assert Export.load(FIXTURES / "afterstate-v1.safetensors").has_critic
    with pytest.raises(InputError, match="no critic"):
        old.values(*positions())


def test_any_checkpoint_of_a_run_exports(cli, tiny_run, tmp_path):
    out = tmp_path / "new folder" / "early.safetensors"
    assert cli("export", tiny_run, out, "--checkpoint", 3072).code == 0
    assert Export.load(out).origin["steps"] == 3072
    assert not Export.load(out, resume=True).resume
    out.unlink()
    assert "no checkpoint '5'" in cli("export", tiny_run, out, "--checkpoint", 5).err
    assert ".safetensors or .onnx" in cli("export", tiny_run, tmp_path / "policy.pt").err
    assert "has no policy" in cli("export", tmp_path, out).err


def with_metadata(export, **changes):
    metadata = json.dumps(json.loads(export.metadata()) | changes)
    return safetensors.numpy.save(export.weights, {"knucklebones": metadata})


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda e: b"", "cut off"),
        (lambda e: with_metadata(e)[:-10], "cut off"),
        (lambda e: with_metadata(e)[:-1] + b"\x01", "checksum"),
        (lambda e: b"\x80\x04\x95 a pickle, perhaps", "not a Knucklebones export"),
        (lambda e: safetensors.numpy.save(e.weights), "not a Knucklebones export"),
        (lambda e: with_metadata(e, format=3), "newer format"),
        (lambda e: with_metadata(e, observation=1), "newer format"),
        (lambda e: with_metadata(e, architecture={"kind": "rows", "hidden": [10**9]}), "1 to 2048"),
        (lambda e: with_metadata(e, architecture={"kind": "rows", "hidden": [17]}), "does not fit"),
    ],
)
def test_a_bad_export_is_named_as_such(cli, tiny_run, tmp_path, make, cause):
    (file := tmp_path / "policy.safetensors").write_bytes(make(Export.load(tiny_run)))
    outcome = cli("evaluate", file)
    assert outcome.code == 2
    assert cause in outcome.err


def test_a_zip_is_never_opened_and_a_bad_onnx_file_is_named(cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("data", "{}")
    assert "export_policy" in cli("evaluate", tmp_path / "model.zip").err
    (tmp_path / "model.onnx").write_bytes(b"not a graph")
    assert "not an ONNX file" in cli("evaluate", tmp_path / "model.onnx").err


@given(place=st.integers(0, 2500), byte=st.integers(0, 255))
def test_an_altered_export_is_refused_or_keeps_its_weights(tiny_run, place, byte):
    data, original = (
        bytearray((tiny_run / "policy.safetensors").read_bytes()),
        Export.load(tiny_run),
    )
    data[place] = byte
    (file := tiny_run.parent / "altered.safetensors").write_bytes(data)
    with suppress(InputError):
        np.testing.assert_equal(Export.load(file).weights, original.weights)
