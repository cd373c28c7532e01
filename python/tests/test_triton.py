"""The hook, against Triton itself, which compiles for an AMD GPU without one."""

import os
import subprocess
import sys

import kernarg
import kernarg.triton
import pytest
import triton
import triton.language as tl
from test_module import assert_mirrors
from triton import knobs
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def badly_ordered(a, idle0, idle1, idle2, idle3, idle4, idle5, one, out, count, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK) * one
    tl.store(out + lanes, tl.load(a + lanes), mask=lanes < count)


@triton.jit
def well_ordered(a, out, count, idle0, idle1, idle2, idle3, idle4, idle5, one, BLOCK: tl.constexpr):
    lanes = tl.arange(0, BLOCK) * one
    tl.store(out + lanes, tl.load(a + lanes), mask=lanes < count)


@triton.jit
def grid_size(out, count):
    tl.store(out, tl.num_programs(0) + count)


def build(function, arch="gfx942", **options):
    constants = {name: value for name, value in {"one": 1, "BLOCK": 64}.items() if name in function.arg_names}
    types = {"count": "i32"} | dict.fromkeys(constants, "constexpr")
    source = ASTSource(function, {name: types.get(name, "*i32") for name in function.arg_names}, constants)
    return triton.compile(source, GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32), options)


def explained(compiled):
    return kernarg.explain(compiled.asm["hsaco"]).kernels[0]


@pytest.fixture(autouse=True)
def fresh_triton(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    monkeypatch.setattr(knobs.runtime, "add_stages_inspection_hook", None)
    monkeypatch.setattr(knobs.compilation, "listener", None)


def test_the_advice_names_the_parameters_and_its_order_removes_the_loads():
    reports = []
    kernarg.triton.install(report=reports.append)
    bad, good = build(badly_ordered), build(well_ordered)
    assert reports == [kernarg.triton.advice(bad), kernarg.triton.advice(good)]
    assert (reports[0].preloaded, reports[0].loaded, reports[0].loaded_in_order) == (("a",), ("out", "count"), 0)
    assert list(reports[0].order) == well_ordered.arg_names[:-2]
    assert explained(bad).loads.count > 0
    assert explained(good).loads.count == 0
    assert str(reports[1]) == "well_ordered (gfx942) loads no parameter from memory"
    assert_mirrors(explained(bad), explained(bad).to_dict())


def test_the_launch_interface_stays_and_no_load_is_added():
    before = explained(build(grid_size))
    kernarg.triton.install()
    compiled = build(grid_size)
    after = explained(compiled)
    assert [(arg.kind, arg.offset, arg.size) for arg in after.args] == [
        (arg.kind, arg.offset, arg.size) for arg in before.args
    ]
    assert after.kernarg_size == before.kernarg_size
    assert after.loads.count <= before.loads.count
    assert kernarg.triton.advice(compiled).preloaded == ("out", "count")
    assert kernarg.check(compiled.asm["hsaco"], deny_warnings=True)


def test_gfx1250_is_left_as_triton_wants_it():
    kernarg.triton.install()
    compiled = build(grid_size, "gfx1250")
    assert explained(compiled).preload_length == 0
    assert kernarg.triton.advice(compiled).loaded[:2] == ("out", "count")


def test_hooks_that_were_there_are_kept_and_put_back():
    calls, events = [], []

    def hook(*arguments):
        calls.append(len(arguments))
        return None if arguments else ("their key", "their hash")

    def listener(**event):
        events.append(event["cache_hit"])

    knobs.runtime.add_stages_inspection_hook, knobs.compilation.listener = hook, listener
    kernarg.triton.install(report=True)
    kernarg.triton.install(report=True)
    assert kernarg.triton.advice(build(grid_size))
    assert (calls, events) == ([0, 5], [False])
    key, digest = knobs.runtime.add_stages_inspection_hook()
    assert key.startswith("their keykernarg")
    assert digest.startswith("their hashkernarg")
    kernarg.triton.uninstall()
    assert (knobs.runtime.add_stages_inspection_hook, knobs.compilation.listener) == (hook, listener)
    assert kernarg.triton.advice(build(grid_size)) is None


def wrapping(stage, edit):
    def hook(*arguments):
        if arguments:
            make = arguments[1][stage]
            arguments[1][stage] = lambda source, metadata: edit(make(source, metadata))
        return "edited", "edited"

    return hook


def test_a_faulty_code_object_is_refused():
    knobs.runtime.add_stages_inspection_hook = wrapping("amdgcn", lambda text: text.replace("s_load_dword", "; "))
    kernarg.triton.install()
    with pytest.raises(kernarg.VerifyError, match="prologue"):
        build(badly_ordered)


def test_ir_that_cannot_be_read_compiles_unchanged_with_a_warning(monkeypatch):
    def refuse(*_, **__):
        raise kernarg.Error("unknown opcode")

    monkeypatch.setattr(kernarg, "rewrite", refuse)
    kernarg.triton.install()
    with pytest.warns(RuntimeWarning, match="unknown opcode"):
        assert explained(build(grid_size)).name == "grid_size"


def test_a_second_process_hits_the_cache_and_still_reports():
    script = """
import kernarg.triton, test_triton, triton
triton.knobs.compilation.listener = lambda **event: print(event["cache_hit"])
kernarg.triton.install(report=True)
test_triton.build(test_triton.badly_ordered)
"""
    command, here = [sys.executable, "-c", script], os.path.dirname(__file__)
    runs = [subprocess.run(command, cwd=here, capture_output=True, text=True, check=False) for _ in range(2)]
    assert [run.stdout for run in runs] == ["False\n", "True\n"], runs
    assert runs[0].stderr == runs[1].stderr
    assert "badly_ordered (gfx942) loads out, count from memory; in this order it would load none" in runs[1].stderr
