"""How the kernels are compiled. This file holds all that leans on numba's insides, to keep the first start short.

Plain numba takes minutes over the kernels: it optimises a function anew inside each of its callers, and copies a tuple
of arrays word by word at every call.
"""

import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, cast, dataclass_transform

import numba
from llvmlite import ir
from llvmlite.binding import Linkage
from numba.core import cgutils, codegen, compiler, imputils, types
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, models, register_model, type_callable

PLAIN = bool(vars(numba.config)["DISABLE_JIT"])  # with NUMBA_DISABLE_JIT=1 the kernels run as ordinary Python


class _Unfinished(codegen.JITCodeLibrary):
    """Code that is optimised and turned into machine code once, as part of the entry point that links it."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # there is no loaded code to give it to

    def _optimize_functions(self, module: Any) -> None:
        """numba sets up its passes anew for every function, even those that are only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def finalize(self) -> None:
        """numba would copy in all that the function calls, and copy that again into each of its callers."""
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        module, needed = self._final_module.clone(), list(dict.fromkeys(self._linking_libraries))
        for library in needed:
            if isinstance(library, _Unfinished):
                module.link_in(library._final_module, preserve=True)
                needed += [each for each in dict.fromkeys(library._linking_libraries) if each not in needed]
        for library in needed:  # these come last, as they give only the functions that are already called
            if not isinstance(library, _Unfinished):
                module.link_in(library._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr
        return module


class _LibraryFlags(compiler.Flags):
    """For the likes of `min` and `np.empty`, which numba compiles anew for each set of flags, and looks up slowly."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__


_LIBRARY_FLAGS: Any = _LibraryFlags()
_LIBRARY_FLAGS.nrt, _LIBRARY_FLAGS.error_model = True, "numpy"


class _KernelFlags(compiler.Flags):
    def copy(self) -> Any:
        """What numba hands down to the functions that a kernel calls."""
        return _LIBRARY_FLAGS


class _InnerCompiler(compiler.Compiler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.library = _Unfinished(self.state.targetctx.codegen(), "kernel")
        self.state.flags = _KernelFlags(self.state.flags)
        self.state.flags.noalias = True


def _compiler[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        if PLAIN:
            return function
        njit: Any = numba.njit
        compiled = njit(
            error_model="numpy",
            pipeline_class=_InnerCompiler,
            no_cpython_wrapper=True,
            no_cfunc_wrapper=True,
            **options,
        )(function)
        # Left alone, numba compiles a function again for each constant that it is called with.
        resolve = compiled.get_call_template
        compiled.get_call_template = lambda args, kwargs: resolve(tuple(map(types.unliteral, args)), kwargs)
        return cast(Function, compiled)

    return decorate


# Once compiled, none of these can be called from Python. What a function writes through an array or a record that it is
# passed, it must not also reach in another way.
allocating = _compiler(_nrt=True)
kernel = _compiler(_nrt=False)  # allocates nothing, and so is spared atomic reference counts on every array it touches
inlined = _compiler(_nrt=False, forceinline=True)
summing = _compiler(_nrt=False, forceinline=True, fastmath={"reassoc", "contract"})  # may add up in any order
view = _compiler(inline="always")  # a kernel may not return a slice, so these are pasted into their callers


class _Record(types.Type):
    """A pointer to fields on the heap."""

    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.names, self.fields = list(fields), types.Tuple(list(fields.values()))
        super().__init__(name)

    @property
    def key(self) -> Any:
        return self.name, self.fields

    def locate(self, builder: Any, value: Any, name: str) -> tuple[Any, Any]:
        """Return a field's type and address."""
        index = self.names.index(name)
        return self.fields[index], cgutils.gep_inbounds(builder, builder.extract_value(value, 1), 0, index)


@register_model(_Record)
class _RecordModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Record) -> None:
        members = [("meminfo", types.MemInfoPointer(types.voidptr)), ("fields", types.CPointer(kind.fields))]
        super().__init__(manager, kind, members)


@infer_getattr
class _RecordField(AttributeTemplate):
    key = _Record

    def generic_resolve(self, kind: _Record, name: str) -> Any:  # type: ignore[override]
        return kind.fields[kind.names.index(name)] if name in kind.names else None


@lower_getattr_generic(_Record)
def _load_field(context: Any, builder: Any, kind: _Record, value: Any, name: str) -> Any:
    field, address = kind.locate(builder, value, name)
    return imputils.impl_ret_borrowed(context, builder, field, context.unpack_value(builder, field, address))


@lower_setattr_generic(_Record)
def _store_number(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    field, address = signature.args[0].locate(builder, args[0], name)
    if not isinstance(field, types.Number | types.Boolean):
        raise TypeError(f"only a record's numbers can be assigned to, not {name}")
    context.pack_value(builder, field, context.cast(builder, args[1], signature.args[1], field), address)


def _construct(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    fields = signature.return_type.fields
    layout, values = context.get_data_type(fields), context.make_tuple(builder, fields, args)
    release_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, cgutils.intp_t, cgutils.voidptr_t])
    release = ir.Function(builder.module, release_type, builder.module.get_unique_name("release"))
    release.linkage = "internal"
    body = ir.IRBuilder(release.append_basic_block())
    held = context.unpack_value(body, fields, body.bitcast(release.args[0], layout.as_pointer()))
    context.nrt.decref(body, fields, held)
    body.ret_void()

    meminfo = context.nrt.meminfo_alloc_dtor(builder, cgutils.intp_t(context.get_abi_sizeof(layout)), release)
    address = builder.bitcast(context.nrt.meminfo_data(builder, meminfo), layout.as_pointer())
    context.nrt.incref(builder, fields, values)
    context.pack_value(builder, fields, values, address)
    return cgutils.make_anonymous_struct(builder, [meminfo, address])


@dataclass_transform(kw_only_default=True)
def record[Fields](cls: type[Fields]) -> type[Fields]:
    """A dataclass of arrays, numbers and records that kernels can make and pass. Its numbers can be assigned to."""
    cls = dataclass(cls)

    def kind_of(*args: Any, **named: Any) -> _Record:
        fields = inspect.signature(cls).bind(*args, **named).arguments
        return _Record(cls.__name__, {name: types.unliteral(field) for name, field in fields.items()})

    vars(kind_of)["pysig"] = inspect.signature(cls)
    type_callable(cls)(lambda context: kind_of)
    lower_builtin(cls, types.VarArg(types.Any))(_construct)
    return cls


@contextmanager
def collector_paused() -> Iterator[None]:
    """Looking for garbage among the compiler's objects would take a fifth of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
