"""How the kernels are compiled. This file holds all that leans on numba's insides, to keep the first start short.

Plain numba takes minutes over the kernels: it optimises a function anew inside each of its callers, and copies a tuple
of arrays word by word at every call.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, codegen, compiler, imputils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

Function = TypeVar("Function", bound=Callable[..., Any])
Fields = TypeVar("Fields", bound=tuple[Any, ...])


class _Unfinished(codegen.JITCodeLibrary):
    """Code that is optimised and turned into machine code once, as part of the entry point that links it."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # there is no loaded code to give it to

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _InnerCompiler(compiler.Compiler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.library = _Unfinished(self.state.targetctx.codegen(), "kernel")
        self.state.flags.noalias = True


def _compiler(**options: bool | str) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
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


# None of these can be called from Python. What a function writes through an array that it is passed, it must not also
# reach in another way.
allocating = _compiler(_nrt=True)
kernel = _compiler(_nrt=False)  # allocates nothing, and so is spared atomic reference counts on every array it touches
inlined = _compiler(_nrt=False, forceinline=True)
view = _compiler(inline="always")  # a kernel may not return a slice, so these are pasted into their callers


class _Shared(types.Type):
    def __init__(self, fields: Any) -> None:
        self.fields = fields
        super().__init__(f"shared {fields.instance_class.__name__}")

    @property
    def key(self) -> Any:
        return self.fields


@register_model(_Shared)
class _SharedModel(models.StructModel):
    def __init__(self, manager: Any, shared: _Shared) -> None:
        members = [("meminfo", types.MemInfoPointer(types.voidptr)), ("fields", types.CPointer(shared.fields))]
        super().__init__(manager, shared, members)


@infer_getattr
class _SharedField(AttributeTemplate):
    key = _Shared

    def generic_resolve(self, shared: _Shared, name: str) -> Any:  # type: ignore[override]
        return shared.fields[shared.fields.fields.index(name)]


@lower_getattr_generic(_Shared)
def _load_field(context: Any, builder: Any, shared: _Shared, value: Any, name: str) -> Any:
    index = shared.fields.fields.index(name)
    address = cgutils.gep_inbounds(builder, builder.extract_value(value, 1), 0, index)
    field = context.unpack_value(builder, shared.fields[index], address)
    return imputils.impl_ret_borrowed(context, builder, shared.fields[index], field)


def _share(_: Any, fields: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        layout = context.get_data_type(fields)
        release_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, cgutils.intp_t, cgutils.voidptr_t])
        release = ir.Function(builder.module, release_type, builder.module.get_unique_name("release"))
        release.linkage = "internal"
        body = ir.IRBuilder(release.append_basic_block())
        held = context.unpack_value(body, fields, body.bitcast(release.args[0], layout.as_pointer()))
        context.nrt.decref(body, fields, held)
        body.ret_void()

        meminfo = context.nrt.meminfo_alloc_dtor(builder, cgutils.intp_t(context.get_abi_sizeof(layout)), release)
        address = builder.bitcast(context.nrt.meminfo_data(builder, meminfo), layout.as_pointer())
        context.nrt.incref(builder, fields, args[0])
        context.pack_value(builder, fields, args[0], address)
        return cgutils.make_anonymous_struct(builder, [meminfo, address])

    return _Shared(fields)(fields), generate


share: Callable[[Fields], Fields] = cast(Any, intrinsic(_share))
"""Move a named tuple to the heap. Its fields read as before, but it is passed as a pointer."""
