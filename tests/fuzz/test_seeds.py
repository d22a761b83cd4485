import subprocess

import pytest

from tests.fuzz.seeds import SEEDS, write_seeds


@pytest.mark.parametrize("target", SEEDS)
def test_every_seed_gets_through_its_parser_and_back(build_dir, tmp_path, target):
    write_seeds(target, tmp_path / target)
    report = subprocess.check_output([build_dir / "bin/fuzz_replay", tmp_path], text=True)
    assert report.count(" accepted\n") == len(list(SEEDS[target]())), report
