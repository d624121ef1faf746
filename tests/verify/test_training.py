import keras
import numpy as np
import pandas as pd
import pytest

from steerproof.errors import InputError
from steerproof.files import read_json
from steerproof.images import read_image
from steerproof.models.classifiers import folded, hidden_layers, train_classifier
from steerproof.models.classifiers_data import read_labelled, write_first_images
from steerproof.models.classifiers_settings import ClassifierTraining
from steerproof.models.loading import load_model
from steerproof.network.forward import predictor
from steerproof.network.reading import from_keras


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Noise, brighter in the upper or in the lower half."""
    random, file = np.random.default_rng(0), tmp_path_factory.mktemp("data") / "halves.npz"
    labels = np.arange(300) % 2
    bright = (np.arange(8) // 4 == labels[:, None])[..., None]
    images = (random.integers(160, size=(300, 8, 8)) + 60 * bright).astype("u1")
    np.savez(
        file, x_train=images[:200], y_train=labels[:200], x_test=images[200:], y_test=labels[200:]
    )
    return file


@pytest.mark.parametrize(
    ("architecture", "shape", "layers", "weights"),
    [
        ("mnist", (28, 28, 1), [(26, 26, 32), (24, 24, 32), (12, 12, 32), (128,)], 600_810),
        (
            "cifar10",
            (32, 32, 3),
            [(32, 32, 32), (30, 30, 32), (15, 15, 32), (15, 15, 64)],
            1_250_858,
        ),
    ],
)
def test_folded_networks_are_the_dissertations(architecture, shape, layers, weights):
    model = keras.Sequential(
        [keras.Input(shape), *hidden_layers(architecture), keras.layers.Dense(10)]
    )
    images = np.random.default_rng(0).random((4, *shape), "f4")
    model(images, training=True)  # moves the batch norms' statistics
    network = folded(from_keras(model))
    assert [network.shapes[value] for value in network.layers[1:5]] == layers
    assert sum(kernel.size + bias.size for kernel, bias in network.weights) == weights
    np.testing.assert_allclose(predictor(network)(images), model(images), atol=1e-5)


def test_training_then_feeding_counterexamples_back(data, command, tmp_path):
    model, found, new = tmp_path / "model", tmp_path / "found", tmp_path / "new"
    train_classifier(data, model, "mnist", ClassifierTraining(steps=40), "noise", ["up", "down"])
    assert read_json(model / "about.json")["accuracy"] > 0.95
    write_first_images(data, tmp_path / "images", 4, "train")
    command("verify", model, tmp_path / "images", "--out", found)
    assert command("retrain", model, found, "--data", data, "--out", new, "--steps", 40)[0] == 0
    assert read_json(new / "retraining.json")["after"]["accuracy"] > 0.95

    results = pd.read_csv(found / "results.csv")
    images = np.stack([read_image(found / file) for file in results.file])
    for folder, column in [(model, "new_class"), (new, "class")]:
        loaded = load_model(folder)
        decided = loaded.predict(loaded.inputs(images)).argmax(axis=1)
        assert [loaded.card.classes[label] for label in decided] == list(results[column])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x_train": np.zeros((2, 4, 4), "u1")}, "y_train"),
        ({"x_train": np.zeros((2, 4, 4)), "y_train": np.zeros(2, int)}, "8-bit"),
        (
            {"x_train": np.zeros((2, 4, 4), "u1"), "y_train": np.eye(2, dtype=int)},
            "one class number",
        ),
        ({"x_train": np.array([print]), "y_train": np.zeros(1, int)}, "allow_pickle"),
    ],
)
def test_bad_data_is_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "data.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_labelled(tmp_path / "data.npz", "train")
