"""The module, against the command that the package installs. LLVM is not needed."""

import json
import multiprocessing
import pickle
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

import kernarg
import pytest

COMMAND = Path(sysconfig.get_path("scripts")) / "kernarg"
HEADER = 'target triple = "amdgcn-amd-amdhsa"\n'
PASSES = "amdgpu-attributor,amdgpu-preload-kernel-arguments"


def kernel(name="scale"):
    return f"""
define amdgpu_kernel void @"{name}"(ptr addrspace(4) byref({{ ptr, i32 }}) %args, i32 %n) {{
  %out = load ptr, ptr addrspace(4) %args
  store i32 %n, ptr %out
  ret void
}}
"""


IR = HEADER + kernel()
# Large enough for the library to use its threads.
LARGE = HEADER + "".join(kernel(f"k{index}") for index in range(12_000))


def command(*arguments, stdin=b""):
    return subprocess.run([COMMAND, *arguments], input=stdin, capture_output=True, check=False)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "kernel.ll"
    path.write_text(IR)
    return path


def test_preload_keeps_the_type_and_the_form():
    text = kernarg.preload(IR, "gfx942", 22)
    assert kernarg.explain(text, "gfx942").kernels[0].load_free
    assert not kernarg.explain(IR, "gfx942").kernels[0].load_free
    assert kernarg.preload(IR.encode(), "gfx942", 22).splitlines()[2:] == text.encode().splitlines()[2:]
    bitcode = kernarg.preload(kernarg.opt(IR, bitcode=True).ir, mcpu="gfx942")
    assert bitcode.startswith(b"BC\xc0\xde")
    assert kernarg.explain(bitcode, "gfx942").kernels[0].load_free


def test_preload_takes_the_limits_of_the_command():
    two = IR + kernel("other")
    assert kernarg.rewrite(two, "gfx942", 22).changed == ["scale", "other"]
    assert kernarg.rewrite(two, "gfx942", 22, kernel="oth*").changed == ["other"]
    assert kernarg.rewrite(two, "gfx942", 22, max_dwords=0).changed == []
    assert "rewrote 0 of 2 kernels" in str(kernarg.rewrite(two, "gfx942", 19))


def test_opt_gives_what_the_command_does(path):
    flags = ["-S", f"-passes={PASSES},print<uniformity>", "-mcpu=gfx942", "-mattr=-xnack"]
    expected = command("opt", *flags, "-amdgpu-kernarg-preload-count=2", path)
    result = kernarg.opt(path, f"{PASSES},print<uniformity>", mcpu="gfx942", mattr="-xnack", preload_count=2)
    assert (result.ir, result.report) == (expected.stdout.decode(), expected.stderr.decode())
    assert "UniformityInfo" in result.report


def test_explain_gives_what_the_command_does(path):
    for source in (path, str(path), [path]):
        report = kernarg.explain(source, "gfx942")
        assert report.to_dict() == json.loads(command("explain", "--mcpu=gfx942", "--json", path).stdout)
    assert str(report) == command("explain", "--mcpu=gfx942", path).stdout.decode()


def assert_mirrors(value, expected):
    if isinstance(value, range):
        assert {"start": value.start, "end": value.stop} == expected
    elif isinstance(value, tuple):
        for item, expected_item in zip(value, expected, strict=True):
            assert_mirrors(item, expected_item)
    elif hasattr(value, "to_dict"):
        for key in expected.keys() - {"format_version"}:
            assert_mirrors(getattr(value, key), expected[key])
    else:
        assert value == expected


def test_every_key_of_the_json_is_an_attribute():
    calls = IR.replace("ret void", "call void @outside()\n ret void") + "declare void @outside()"
    for report in (kernarg.explain(calls, "gfx942"), kernarg.check(b"CCOB\x03\x00")):
        assert_mirrors(report, report.to_dict())


def test_a_notebook_shows_the_picture_with_names_as_text():
    report = kernarg.explain(HEADER + kernel("<script>&"), "gfx942")
    for shown in (report._repr_html_(), report.kernels[0]._repr_html_()):
        assert "&lt;script&gt;&amp;" in shown
        assert "<script>" not in shown
        assert "┌" in shown
    assert report.to_html("mine").lower().startswith("<!doctype html>")


def test_bad_ir_raises_with_the_position():
    with pytest.raises(kernarg.InputError, match=r"^<string>:5:13: ") as caught:
        kernarg.preload(IR.replace("store i32 %n", "store i32 %m"), "gfx942")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.name, error.line, error.column) == ("<string>", 5, 13)
    assert "%m" in error.message


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: kernarg.preload(IR), kernarg.Error, "names no processor"),
        (lambda: kernarg.preload(IR, "gfx9420"), kernarg.Error, "gfx9420"),
        (lambda: kernarg.preload(IR, "gfx942", 3), kernarg.Error, "19"),
        (lambda: kernarg.preload(Path("kernel.ll")), TypeError, "str or bytes"),
        (lambda: kernarg.preload(b"BC\xc0\xde\x01"), kernarg.InputError, "<bytes>"),
        (lambda: kernarg.explain("missing.ll"), FileNotFoundError, "missing.ll"),
        (lambda: kernarg.explain(HEADER), kernarg.Error, "no kernel"),
        (lambda: kernarg.explain(3), TypeError, "not int"),
        (lambda: kernarg.check([]), kernarg.Error, "no AMDGPU code object"),
        (lambda: kernarg.opt(IR, "instcombine"), kernarg.Error, "instcombine"),
        (lambda: kernarg.rewrite(IR, "gfx942", 22).verify(b""), kernarg.VerifyError, "scale"),
    ],
)
def test_mistakes_raise(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_failed_check_is_false():
    report = kernarg.check(b"CCOB\x03\x00")
    assert not report
    assert [(finding.severity, finding.code) for finding in report.findings] == [("error", "unreadable")]


def test_other_threads_run_during_a_call():
    # With this interval a thread gives up the GIL only of its own accord. So `start` returns either because the worker
    # released it inside the call, or because the worker has ended.
    interval, results = sys.getswitchinterval(), []
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=lambda: results.append(kernarg.preload(LARGE, "gfx942", 22)))
        worker.start()
        assert not results
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert "inreg" in results[0]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_the_threads_of_its_parent():
    expected = kernarg.preload(LARGE, "gfx942", 22)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(kernarg.preload, (LARGE, "gfx942", 22)).get(timeout=120) == expected


def test_the_command_is_installed():
    assert command("--version").stdout.decode() == f"kernarg {kernarg.__version__}\n"
    assert b"inreg" in command("preload", "-", "--mcpu=gfx942", "--llvm=22", stdin=IR.encode()).stdout
    assert command("preload", "-", stdin=b"nonsense").returncode == 1
    assert command("nonsense").returncode == 2
