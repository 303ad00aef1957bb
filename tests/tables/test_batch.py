import csv
import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import pandas as pd
import pytest

import playground as pg
from playground.cli import main
from playground.tables.batch import Batch, meta_path
from playground.tables.comparison_job import ComparisonJob
from playground.tables.job import Job
from playground.tables.row_job import LocalScorer
from playground.tables.table import Table
from tests import tiny
from tests.support import DATA, SMOL, Scripted

TABLE = Table(["id", "text"], [["007", 'é "two"\r\nlines'], ["-5", "=1+1"], ["@x", ""]])
JOB = Job.of("Say {text}", ["a", "=b"], None)
JOBS_V2 = {
    "batch_v2.csv": Job.of("Say {options}", ["{id}", "{text}"], None, "Be brief.", letters=True, average_orders=True),
    "comparison_v2.csv": ComparisonJob(
        "Say {text}", {"free": pg.Variant(max_tokens=2), "a": pg.Variant(pg.Regex("a"))}, "id"
    ),
}


def score(out, table=TABLE, job=JOB, model=None):
    batch = Batch(table, job, out)
    list(batch.run(LocalScorer(model or Scripted(lambda text: ["="]))))
    return batch


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_cells_stay_as_typed_except_that_a_formula_becomes_text(tmp_path):
    score(tmp_path / "out.csv")
    header, *rows = rows_of(tmp_path / "out.csv")
    assert header == ["id", "text", "p_a", "p_=b", "best", "coverage", "best_per_char", "error"]
    assert [row[:2] for row in rows] == [TABLE.rows[0], ["-5", "'=1+1"], ["'@x", ""]]
    assert rows[2][-1] == "The field {text} is empty."
    meta = json.loads(meta_path(tmp_path / "out.csv").read_text())
    assert (meta["template"], meta["model"], meta["dtype"]) == ("Say {text}", "scripted", "float32")


def test_a_file_cut_at_any_byte_resumes_to_the_same_bytes(tmp_path):
    out = tmp_path / "out.csv"
    score(out)
    whole = out.read_bytes()
    for length in range(len(whole) + 1):
        out.write_bytes(whole[:length])
        resumed = score(out).resumed
        assert out.read_bytes() == whole, length
    assert resumed == 3


def test_a_run_resumed_inside_a_group_of_rows_repeats_that_groups_pass(tmp_path):
    network, tokenizer = tiny.build("qwen3")
    model, out, fed = pg.from_transformers(network, tokenizer), tmp_path / "out.csv", []
    table = Table(["text"], [[str(number)] for number in range(20)])
    network.register_forward_pre_hook(lambda _, a, kw: fed.append(kw["input_ids"].tolist()), with_kwargs=True)
    score(out, table, replace(JOB, chat=False), model)
    whole, last_passes = out.read_bytes(), fed[-2:]
    out.write_bytes(b"".join(whole.splitlines(keepends=True)[:12]))
    assert score(out, table, replace(JOB, chat=False), model).resumed == 11
    assert (out.read_bytes(), fed[-2:]) == (whole, last_passes)


def test_a_run_left_unfinished_by_format_version_1_resumes(tmp_path):
    for name in ("batch_v1.csv", "batch_v1.csv.meta.json"):
        shutil.copy(DATA / name, tmp_path)
    before = (out := tmp_path / "batch_v1.csv").read_bytes()
    for resumed in (1, 3):  # which rows came from the earlier rule is not forgotten
        assert (batch := score(out)).resumed == resumed
        assert "The first 1 rows were scored by an earlier rule" in batch.notes()[0]
    assert (out.read_bytes().startswith(before), {len(row) for row in rows_of(out)}, len(rows_of(out))) == (
        True,
        {7},
        4,
    )
    assert "earlier rule" in pg.report(out).notes[0]


@pytest.mark.parametrize("name", JOBS_V2)
def test_a_run_left_unfinished_by_format_version_2_resumes(tmp_path, name):
    for file in (name, f"{name}.meta.json"):
        shutil.copy(DATA / file, tmp_path)
    batch = score(tmp_path / name, job=JOBS_V2[name])
    assert (batch.resumed, len(rows_of(tmp_path / name)), "earlier" in str(batch.notes())) == (1, 4, False)


def test_results_from_other_settings_are_never_mixed_in_or_lost(tmp_path):
    out, other_model = tmp_path / "out.csv", Scripted()
    other_model.info = replace(other_model.info, revision="new")
    score(out)
    before = out.read_bytes()
    changes = {
        "template": {"job": replace(JOB, template="{text}")},
        "table": {"table": replace(TABLE, rows=TABLE.rows[:1])},
        "revision": {"model": other_model},
    }
    for name, change in changes.items():
        with pytest.raises(pg.PlaygroundError, match=f"other settings .changed: {name}"):
            score(out, **change)
    assert out.read_bytes() == before


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data.replace(b"007", b"7"),
        lambda data: data.replace(b"\r\n", b"\n"),
        lambda data: data.replace(b",", b";"),
        lambda data: data.replace(b",a,", b",maybe,"),
        lambda data: data.replace(b",0.", b",about 0."),
    ],
)
def test_an_edited_file_is_left_alone(tmp_path, edit):
    out = tmp_path / "out.csv"
    score(out)
    out.write_bytes(edited := edit(out.read_bytes()))
    with pytest.raises(pg.PlaygroundError, match="edited"):
        score(out)
    assert out.read_bytes() == edited


def test_someone_elses_file_is_never_overwritten(tmp_path):
    (tmp_path / "out.csv").write_text("precious")
    with pytest.raises(pg.PlaygroundError, match="exists"):
        score(tmp_path / "out.csv")


def test_two_runs_cannot_write_one_file(tmp_path):
    first = Batch(TABLE, JOB, tmp_path / "out.csv").run(LocalScorer(Scripted()))
    next(first)
    with pytest.raises(pg.PlaygroundError, match="Another run"):
        score(tmp_path / "out.csv")


def arguments(tmp_path, model, out, count):
    (tmp_path / "in.csv").write_text("text\n" + "".join(f"The number {n} is fine.\n" for n in range(count)))
    return [
        "score",
        str(tmp_path / "in.csv"),
        "--template",
        "Is this true? {text}",
        "--options",
        "yes",
        "no",
        "--model",
        str(model),
        "--out",
        str(tmp_path / out),
    ]


def test_the_table_itself_is_refused_as_the_output(tmp_path, capsys):
    assert main(arguments(tmp_path, "unused", "in.csv", 2)) == 1
    assert "is the table to score" in capsys.readouterr().err


def test_a_run_killed_half_way_and_resumed_equals_an_unbroken_one(tmp_path, smol, capsys, monkeypatch):
    monkeypatch.setattr("playground.cli.commands.load", lambda name, dtype: smol)
    command, out = arguments(tmp_path, SMOL, "killed.csv", 24), tmp_path / "killed.csv"
    with subprocess.Popen([sys.executable, "-m", "playground", *command]) as process:
        while process.poll() is None and not (out.exists() and out.read_bytes().count(b"\n") > 8):
            time.sleep(0.01)
        process.kill()
    assert 8 < len(rows_of(out)) < 25
    assert main(command) == main(arguments(tmp_path, SMOL, "unbroken.csv", 24)) == 0
    assert "Resumed after" in capsys.readouterr().out
    assert out.read_bytes() == (tmp_path / "unbroken.csv").read_bytes()


@pytest.mark.slow
def test_a_cluster_of_two_workers_gives_the_same_result_with_one_load_each(tmp_path):
    from distributed import Client, LocalCluster

    for part in tiny.build("qwen3"):
        part.save_pretrained(tmp_path / "model")

    def loads_and_uses():
        from playground.tables import cluster

        return cluster._load_once.cache_info()[:2]

    assert main(arguments(tmp_path, tmp_path / "model", "local.csv", 200)) == 0
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        assert (
            main(
                [*arguments(tmp_path, tmp_path / "model", "cluster.csv", 200), "--scheduler", cluster.scheduler_address]
            )
            == 0
        )
        variants = {"free": pg.Variant(max_tokens=3), "digit": pg.Regex("[0-9]")}
        job = (pg.load(tmp_path / "model"), pd.DataFrame({"n": range(40)}), "Say {n}", variants)
        here, there = (pg.compare(*job, scheduler=address).rows for address in (None, cluster.scheduler_address))
        assert here.filter(like="output").equals(there.filter(like="output"))
        assert [loads for _, loads in client.run(loads_and_uses).values()] == [1, 1]
    local, remote = (rows_of(tmp_path / name)[1:] for name in ("local.csv", "cluster.csv"))
    assert [row[0] for row in remote] == [row[0] for row in local]
    assert [float(row[1]) for row in remote] == pytest.approx([float(row[1]) for row in local], abs=1e-4)
