import pytest

from catalog.preparation import load_preparation
from catalog.process import load_process
from lakehouse import InputError


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def test_a_path_is_meant_from_the_file_that_gives_it(tmp_path):
    for folder, depth in (("base", 7), ("site", 99)):
        write(tmp_path / folder / "mine.toml", f'extends = "apc2"\nmobile_depth_um = {depth}')
    write(tmp_path / "base/b.toml", 'extends = "apc2-reference"\nmaterial = "mine.toml"')
    process = load_process(write(tmp_path / "site/a.toml", 'extends = "../base/b.toml"'))
    assert (process.name, process.material.mobile_depth_um) == ("a", 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "mine.toml"', "circle"),
        ('extends = "nothing"', "neither a file nor"),
        ("levle = 1", "unknown key levle"),
        ("level = ", "not TOML"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_preparation(write(tmp_path / "mine.toml", text))
