"""What rebuilding, moving and combining do to the data of C builds."""

import shutil
from pathlib import Path

import pytest

import casewright
from casewright.coverage import data

from support import ROOT, codes
from support.c_programs import needs
from support.c_recording import BOTH, as_json, collected, seen, shell, write

pytestmark = pytest.mark.usefixtures("folder")

STORED = ROOT / "tests" / "stored" / "c-data-1"
SHAPES = """
int main(int n, char **v) {
#ifdef OLD
    if (n > 5 || n > 6) return 1;
#endif
    return both(n > 1, 0);
}
"""


def forms():
    outlines = (file.outlines.values() for file in collected()[0].files.values())
    return sorted(tree["name"] for trees in outlines for tree in trees)


@needs("cc")
def test_a_rebuild_keeps_only_the_runs_that_are_still_valid(monkeypatch):
    Path("first").mkdir()
    monkeypatch.chdir("first")
    write(main=BOTH + SHAPES)
    shell("casewright cc cc -DOLD main.c")
    shell("./a.out")
    shell("casewright cc cc main.c")
    assert (forms(), seen("both"), seen("main")) == (["both", "main"], {"F-"}, set())

    shutil.copytree(".", "../second")
    monkeypatch.chdir("../second")
    assert [name for name, _ in collected()[0].files] == ["main.c"]
    write(main=BOTH.replace("&&", "||") + SHAPES)
    shell("casewright cc cc main.c")
    assert (len(collected()[0].files), seen("both")) == (1, set())


@pytest.mark.slow
@needs("cc")
def test_sources_that_share_an_output_all_count_until_they_are_built_anew():
    write(both=BOTH, other=BOTH.replace("both", "other"))
    shell("casewright cc cc -c both.c -o scratch.o")
    shell("casewright cc cc -c other.c -o scratch.o")
    Path("scratch.o").unlink()
    write(both=BOTH.replace("both", "renamed"))
    shell("casewright cc cc -c both.c")
    assert forms() == ["other", "renamed"]


def totals(**options):
    result = casewright.report(**options)
    return codes(result), as_json(result)["totals"]


@pytest.fixture
def stored(folder):
    shutil.copy(STORED / "gate.c", ".")
    shutil.copytree(STORED / "data", "elsewhere/.casewright-c")


@pytest.mark.usefixtures("stored")
@pytest.mark.parametrize(
    "source",
    ["elsewhere", *(STORED / name for name in ("data", "serial.log", "dump.bin", "dump.hex"))],
)
def test_stored_data_from_another_checkout_still_combines(source):
    assert codes(casewright.combine(source)) == []
    assert [name for name, _ in data.read(Path(".casewright")).files] == ["gate.c"]
    assert seen("gate", ".casewright") == {"F-", "TT"}
    assert seen("wide", ".casewright") == {"T-" * 10, "FT" * 10}


def test_a_stored_data_file_still_reports():
    shutil.copy(STORED / "gate.c", ".")
    messages, found = totals(data_file=STORED / "combined.json")
    assert (messages, found["conditions"]["total"], found["conditions"]["covered"]) == ([], 22, 1)


def test_a_report_counts_once_what_is_both_combined_and_in_its_folder():
    shutil.copy(STORED / "gate.c", ".")
    shutil.copytree(STORED / "data", ".casewright-c")
    before = totals()
    assert codes(casewright.combine()) == []
    assert totals() == before
    shutil.rmtree(".casewright-c")
    assert totals() == before


@pytest.mark.usefixtures("stored")
def test_combining_builds_leaves_the_data_of_python():
    earlier = data.CoverageData()
    earlier.runs, earlier.sources, earlier.omit = {"run"}, {"."}, {"vendor/*"}
    earlier.files["shop.py", "digest"].statements.add("1:0")
    earlier.write(Path(".casewright"))
    casewright.combine("elsewhere")
    now = data.read(Path(".casewright"))
    assert ({name for name, _ in now.files}, now.omit) == ({"gate.c", "shop.py"}, {"vendor/*"})


@pytest.mark.usefixtures("stored")
@pytest.mark.parametrize("suffix", ["flags", "notes", "current"])
@pytest.mark.parametrize("content", [b"\1", b"\xff" * 9000], ids=["short", "noise"])
def test_a_damaged_file_is_named_and_covers_nothing(suffix, content):
    for path in Path().rglob(f"*.{suffix}"):
        path.write_bytes(content)
    assert "damaged" in collected()[1][0]
    assert seen("gate") == set()


@needs("cc")
def test_a_deleted_source_counts_with_a_warning_and_only_until_a_reset():
    write(both=BOTH, alone=BOTH.replace("both", "alone"), unity='#include "alone.c"\n')
    write(test_old='#include "both.c"\nint main(void) { return both(0, 0); }\n')
    shell("casewright cc cc -c both.c unity.c")
    shell("casewright cc cc test_old.c")
    shell("./a.out")
    Path("test_old.c").unlink()
    Path("unity.c").unlink()
    assert collected()[1] == ["runs of deleted sources still count: test_old.c"]
    assert seen("both") == {"F-"}
    shell("casewright cc --reset")
    assert (forms(), codes(casewright.report())) == (["alone", "both"], [])


@pytest.mark.usefixtures("stored")
def test_notes_that_were_edited_are_refused():
    for path in Path().rglob("*.notes"):
        path.write_bytes(path.read_bytes().replace(b'"blocks":[', b'"blocks":[0,'))
    assert "do not match their checksum" in collected()[1][0]


@pytest.mark.usefixtures("stored")
def test_combining_the_folders_does_not_drop_a_dump():
    casewright.combine(STORED / "serial.log")
    before = Path(".casewright").read_bytes()
    assert codes(casewright.combine()) == ["data"]
    assert Path(".casewright").read_bytes() == before
    assert codes(casewright.combine(append=True)) == []


@needs("cc")
def test_a_bare_build_asks_for_its_dump():
    write(both=BOTH)
    shell("casewright cc --bare cc -c both.c")
    assert "no dump was combined" in collected()[1][0]
    Path("serial.log").write_text("boot\nall tests passed\n")
    [error] = casewright.combine("serial.log").diagnostics
    assert "holds no dump" in error.message


@pytest.mark.usefixtures("stored")
def test_the_command_line_says_what_it_did_and_did_not_do():
    assert "wrote .casewright" in shell("casewright combine elsewhere").stderr
    assert "without --prove" in shell("casewright report --time-limit 1 -o kept.json").stderr
    kept = Path("kept.json").read_bytes()
    assert shell("casewright report --fail-under most -o kept.json", status=2).stdout == ""
    assert Path("kept.json").read_bytes() == kept
