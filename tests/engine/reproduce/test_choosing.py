import shutil

import pytest

from engine.core.errors import BadInputError
from engine.reproduce import sheet
from engine.reproduce.choosing import Wishes, make_plan
from tests.support.repos import Repo, readme

ALL = (
    "## Train\n\n`python train.py` gives a loss of 0.1.\n\n"
    "## Score\n\n`python eval.py model.npz` gives 90% accuracy.\n\n"
    "## Look\n\n`python demo.py`\n\n## Test\n\n`python -m unittest`\n"
)


def steps(plan):
    return [step.text for step in (*plan.setup, *plan.runs)]


def test_the_smallest_target_that_can_be_checked_and_lacks_nothing_is_chosen(tmp_path):
    repo = Repo(tmp_path, ALL, train_py="", eval_py="", demo_py="", model_npz="x", test_a_py="")
    assert steps(repo.plan()) == ["python -m unittest"]
    repo.add("test_a.py", "import absent_package")
    assert steps(repo.plan()) == ["python eval.py model.npz"]
    (repo.root / "model.npz").unlink()
    assert steps(repo.plan()) == ["python train.py"]
    assert sheet.preflight(repo.plan(target=2))[1:] == ["  model.npz is missing"]
    assert "test_a.py imports absent_package" in sheet.preflight(repo.plan(target=4))[1]
    repo.add("train.py", "save('model.npz')")
    assert steps(repo.plan(target=2)) == ["python train.py", "python eval.py model.npz"]


def test_the_copy_is_installed_and_not_its_published_release(tmp_path):
    text = readme("git clone x", "cd tool", "pip3 install --user My-Tool[all]", "python3 -m pytest")
    repo = Repo(tmp_path, text, pyproject_toml='[project]\nname = "my_tool"')
    assert steps(repo.plan()) == ["pip install '.[all]'", "pip install pytest", "python -m pytest"]
    assert repo.plan().target.cwd == "."


def test_a_misnamed_requirements_file_and_a_script_in_a_folder_are_found(tmp_path):
    text = readme("pip install -r requirement.txt", "python run.py")
    repo = Repo(tmp_path, text, requirements_txt="scikit-learn\ntorch")
    repo.add("code/run.py", "import sklearn, os")
    plan = repo.plan()
    assert steps(plan) == ["pip install -r requirements.txt", "python run.py"]
    assert (plan.target.cwd, plan.warnings, plan.large) == ("code", (), [plan.setup[0]])


@pytest.mark.parametrize(("size", "is_large"), [("", True), ("3 GB", True), ("12 MB", False)])
def test_a_download_is_large_unless_it_is_said_to_be_small(tmp_path, size, is_large):
    text = readme("wget https://example.org/d.csv", "python eval.py d.csv", after=size)
    plan = Repo(tmp_path, text, eval_py="").plan()
    assert (plan.setup[0].is_large, plan.inputs) == (is_large, ("eval.py",))


def test_the_hash_follows_the_files_and_the_options_and_not_the_folder(tmp_path):
    repo = Repo(tmp_path, readme("python eval.py"), eval_py="")
    first = repo.plan().digest
    assert make_plan(shutil.copytree(repo.root, tmp_path / "other"), Wishes()).digest == first
    assert repo.plan(expect=["loss<=1"]).digest != first
    repo.add("eval.py", "#")
    assert repo.plan().digest != first


@pytest.mark.parametrize(
    ("text", "wishes", "said"),
    [
        ("Only words.", {}, "no command that tests"),
        ("a\0b", {}, "UTF-16"),
        ("x" * 2**20 + "x", {}, "at most 1 MiB"),
        (readme("python eval.py --api-key=abcdef123456"), {}, "holds a secret"),
        (None, {"target": 7}, "not one of its targets: 1"),
        (None, {"download": [7]}, "--download 7"),
        (None, {"expect": ["good"]}, "--expect good"),
        (None, {"artifacts": ["../x"]}, "a path in the repository"),
        (None, {"artifacts": ["eval.py"]}, "name an output"),
        (None, {"readme": "../other.md"}, "not a Markdown file within it"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_named(tmp_path, text, wishes, said):
    (tmp_path / "other.md").write_text(readme("pytest"))
    with pytest.raises(BadInputError, match=said):
        Repo(tmp_path, text or readme("python eval.py"), eval_py="").plan(**wishes)
