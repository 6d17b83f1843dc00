import pytest
import treebank

import nmt


@pytest.fixture(scope="session")
def bank(tmp_path_factory):
    return treebank.write(tmp_path_factory.mktemp("treebank"))


@pytest.fixture(scope="session")
def train(bank, tmp_path_factory):
    def run(**settings):
        settings = {"out": tmp_path_factory.mktemp("tagger"), "steps": 80, "validate_every": 40, **settings}
        return nmt.train_tagger(bank / "toy-train.txt", bank / "toy-dev.txt", **treebank.TINY | settings)

    return run


@pytest.fixture(scope="session")
def model(train):
    return train()
