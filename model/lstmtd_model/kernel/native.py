"""Compiles programs for this CPU, keeps the machine code on disk, and loads it."""

import ctypes
import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from lstmtd_model.kernel.arithmetic import FLUSHES_DENORMALS
from lstmtd_model.kernel.codegen import BUFFERS, generate
from lstmtd_model.kernel.program import Program

_LARGE_WEIGHTS = 1000
_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * len(BUFFERS))


@cache
def _cpu() -> tuple[str, str]:
    """Its name and features. Numba's variables choose another, here as in the schedules."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, os.environ.get("NUMBA_CPU_FEATURES", "")
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def vector_bytes() -> int:
    return 64 if "+avx512f" in _cpu()[1] else 32


@lru_cache(maxsize=256)
def load(program: Program, lanes: int) -> Callable[..., None]:
    """The program's `play` function, which takes the number of steps and the buffers' addresses."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", llvm.create_context()), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(_machine_code(program, lanes)))
    engine.finalize_object()
    function: Any = _SIGNATURE(engine.get_function_address("play"))
    function.engine = engine  # it owns the code's memory
    return function  # type: ignore[no-any-return]


def _machine(optimise: bool = True) -> llvm.TargetMachine:
    name, features = _cpu()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=name, features=features, opt=2 * optimise, jit=True)


def _machine_code(program: Program, lanes: int) -> bytes:
    triple = llvm.get_process_triple()
    key = repr((_sources(), program.identity, lanes, triple, _cpu(), llvmlite.__version__))
    folder = Path(os.environ.get("LSTMTD_CACHE_DIR") or platformdirs.user_cache_dir("lstmtd"))
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]

    source = generate(program, lanes, vector_bytes(), FLUSHES_DENORMALS)
    module = llvm.parse_assembly(source, llvm.create_context())
    module.triple = triple
    # Recording plays few blocks, so a large network's would take longer to optimise than to run.
    quick = program.record and program.shape.weight_count > _LARGE_WEIGHTS
    code: bytes = _machine(optimise=not quick).emit_object(module)
    with suppress(OSError):  # without a writable cache, each process compiles for itself
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(hashlib.sha256(code).digest() + code)
        Path(file.name).replace(path)
    return code


@cache
def _sources() -> str:
    """Of the compiler. A kind's own part in the key is its fingerprint."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
