"""A hook for Triton's AMD back end: `kernarg.triton.install()`.

Triton already preloads the leading parameters, so there is seldom a load left for `preload` to remove. What the hook
mostly adds is a check of each code object, and advice on the order of the parameters.
"""

import functools
import hashlib
import sys
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton import knobs

import kernarg
from kernarg import _native

__all__ = ["Advice", "advice", "install", "uninstall"]

_Stage = Callable[[Any, dict[str, Any]], Any]

# The advice is kept in Triton's metadata under this key, so that a kernel from the cache has it too.
_METADATA_KEY = "kernarg_advice"
# The parameters that Triton appends to every kernel.
_APPENDED = ("<global scratch>", "<profile scratch>")


@dataclass(frozen=True)
class Advice:
    """Where a compiled kernel finds its parameters. Those that were specialised away are not listed."""

    kernel: str
    target: str
    preloaded: tuple[str, ...]
    """The parameters that are used and arrive in SGPRs."""
    loaded: tuple[str, ...]
    """Those that are used and loaded from memory, and the hidden arguments that are."""
    order: tuple[str, ...]
    """An order of all parameters that would leave fewer in memory; empty if there is none."""
    loaded_in_order: int
    """How many would be loaded in that order."""

    def __str__(self) -> str:
        subject = f"{self.kernel} ({self.target})"
        if not self.loaded:
            return f"{subject} loads no parameter from memory"
        loads = f"{subject} loads {', '.join(self.loaded)} from memory"
        if not self.order:
            return f"{loads}; no other order would help"
        return f"{loads}; in this order it would load {self.loaded_in_order or 'none'}: {', '.join(self.order)}"


def install(report: bool | Callable[[Advice], object] = False) -> None:
    """Preload and check every kernel that Triton compiles for an AMD GPU from now on.

    With `report=True`, each kernel's `Advice` is printed on standard error, also if it comes from Triton's cache. A
    function is called with it instead. Hooks that are already installed stay in force.
    """
    uninstall()
    knobs.runtime.add_stages_inspection_hook = _StagesHook(knobs.runtime.add_stages_inspection_hook)
    if report:
        knobs.compilation.listener = _Listener(_print if report is True else report, knobs.compilation.listener)


def uninstall() -> None:
    """Put back the hooks that were there before `install`, unless others have been installed on top since."""
    if isinstance(hook := knobs.runtime.add_stages_inspection_hook, _StagesHook):
        knobs.runtime.add_stages_inspection_hook = hook.previous
    if isinstance(listener := knobs.compilation.listener, _Listener):
        knobs.compilation.listener = listener.previous


def advice(kernel: Any) -> Advice | None:
    """The advice on what `triton.compile`, a launch or `warmup` returned; `None` if the hook did not see it."""
    return _stored_advice(kernel.metadata._asdict())


@dataclass(frozen=True)
class _StagesHook:
    previous: Callable[..., Any] | None

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        answer = self.previous(*arguments) if self.previous else None
        # Without arguments, Triton asks for what to add to the key of its disk cache and to that of each launch.
        if not arguments:
            key, digest = answer or ("", "")
            return f"{key}{_identity()}", f"{digest}{_identity()}"
        stages = arguments[1]
        if "hsaco" in stages:
            compilation = _Compilation(stages["llir"], stages["hsaco"])
            stages.update(llir=compilation.llir, hsaco=compilation.hsaco)
        return None


@dataclass
class _Compilation:
    """Two stages of one kernel's compilation."""

    make_llir: _Stage
    make_hsaco: _Stage
    rewrite: kernarg.Rewrite[str] | None = None

    def llir(self, module: Any, metadata: dict[str, Any]) -> str:
        # The stage lowers the module in place, and the names are lost.
        names = _parameter_names(module)
        ir: str = self.make_llir(module, metadata)
        # Where Triton marks no parameter, as on gfx1250 and for its MIR tools, it has its reasons.
        preloads = " inreg " in ir
        try:
            rewrite = kernarg.rewrite(ir, max_dwords=None if preloads else 0)
            kernel = kernarg.explain(rewrite.ir).kernels[0]
        except kernarg.Error as error:
            warnings.warn(f"kernarg leaves a kernel as it is: {error}", RuntimeWarning, stacklevel=1)
            return ir
        self.rewrite = rewrite
        metadata[_METADATA_KEY] = vars(_advise(kernel, names, preloads))
        return rewrite.ir if rewrite.changed else ir

    def hsaco(self, assembly: str, metadata: dict[str, Any]) -> bytes:
        code_object: bytes = self.make_hsaco(assembly, metadata)
        if self.rewrite is None:
            return code_object
        if not (knobs.compilation.override or metadata.get("ir_override")):
            return self.rewrite.verify(code_object)
        # The user may have put other code in the place of ours, so there is nothing to compare with.
        metadata.pop(_METADATA_KEY)
        if not (report := kernarg.check(code_object)):
            raise kernarg.VerifyError(str(report))
        return code_object


@dataclass(frozen=True)
class _Listener:
    report: Callable[[Advice], object]
    previous: Callable[..., object] | None

    def __call__(self, **event: Any) -> None:
        if self.previous:
            self.previous(**event)
        if found := _stored_advice(event["metadata"]):
            self.report(found)


@functools.cache
def _identity() -> str:
    """Changes whenever the hook might compile a kernel differently."""
    digest = hashlib.sha256(Path(_native.__file__).read_bytes())
    digest.update(Path(__file__).read_bytes())
    return f"kernarg_{digest.hexdigest()}"


def _parameter_names(module: Any) -> list[str | None]:
    function = module.get_function(module.get_entry_func_name())
    return [function.args(index).get_loc().get_name() for index in range(function.get_num_args())]


def _advise(kernel: kernarg.Kernel, names: list[str | None], preloads: bool) -> Advice:
    args = kernel.args
    explicit = sum(not arg.hidden for arg in args)
    known = [*names, *_APPENDED] if explicit == len(names) + len(_APPENDED) else [None] * explicit
    labels = [name or f"arg{index}" for index, name in enumerate(known)] + [arg.kind for arg in args[explicit:]]
    loaded = tuple(label for label, arg in zip(labels, args, strict=True) if arg.loaded)
    better = kernel.better_order if preloads else None
    # The appended parameters cannot move.
    if better and any(args[index].used for index in range(len(names), explicit)):
        better = None
    return Advice(
        kernel=kernel.name,
        target=kernel.target,
        preloaded=tuple(labels[index] for index in range(explicit) if args[index].used and not args[index].loaded),
        loaded=loaded,
        order=tuple(labels[index] for index in better.args if labels[index] not in _APPENDED) if better else (),
        loaded_in_order=better.in_memory_after if better else len(loaded),
    )


def _stored_advice(metadata: Mapping[str, Any]) -> Advice | None:
    stored = metadata.get(_METADATA_KEY)
    if stored is None:
        return None
    # JSON has turned the tuples into lists.
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
    }
    return Advice(**fields)


def _print(found: Advice) -> None:
    print(f"kernarg: {found}", file=sys.stderr)
