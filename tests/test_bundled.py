import shutil

import nmt
from nmt.folder import read_tensors, write_tensors
from nmt.translation.project import bundled_model
from nmt.weights import compacted


def test_before_any_training_the_bundled_model_translates(cli, project):
    result = cli("translate", stdin="Where is the train station?\n")
    assert result.stdout == "Wo ist der Bahnhof?\n"
    assert "bundled-en-de" in result.stderr


def test_the_bundled_model_is_small():
    assert sum(path.stat().st_size for path in bundled_model().iterdir()) < 15e6


def test_compacted_weights_are_a_third_of_the_size_and_translate_alike(toy_model, toy_data, tmp_path):
    weights = shutil.copytree(toy_model, tmp_path / "model") / "model.safetensors"
    write_tensors(weights, compacted(read_tensors(toy_model / weights.name)[0]), {})
    assert weights.stat().st_size < (toy_model / weights.name).stat().st_size / 3
    sources = (toy_data / "valid.en").read_text().splitlines()
    compact, whole = (nmt.Translator.load(model, exact=True) for model in (weights.parent, toy_model))
    assert compact.translate(sources) == whole.translate(sources)
