"""Our additions to numba: records on the stack, unsigned indices, and a shorter first compilation.

numba tests each signed index for Python's counting from the end. The kernel never uses that, and
the tests take a tenth of the time of its short loops.
"""

from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core import cgutils, codegen, compiler, compiler_machinery, ir, registry, untyped_passes
from numba.extending import intrinsic

#: A pointer to a Python object, which compiled code can only hand on to Python's C API.
OBJECT = types.Object(object)


def _unsigned_type(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.Tuple([_unsigned_type(each) for each in index])
    return types.uintp if isinstance(index, types.Integer) else index


def _type_unsigned(_: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, arguments[0], index, signature.return_type)

    return _unsigned_type(index)(index), generate


_unsigned = intrinsic(_type_unsigned)


def _type_on_stack(_: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, _: Any) -> Any:
        data_type = context.get_data_type(signature.return_type)
        pointer = cgutils.alloca_once(builder, data_type, zfill=True)
        pointer.align = 8
        return pointer

    return dtype.dtype(dtype), generate


_on_stack = intrinsic(_type_on_stack)


def on_stack_type() -> Any:
    """What numba is to take `jit.on_stack` for."""
    context = registry.cpu_target.typing_context
    context.refresh()
    return context.resolve_value_type(_on_stack)


class _UnsignedIndices(compiler_machinery.FunctionPass):  # type: ignore[misc]
    _name = "evotape_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            statements, block.body = block.body, []
            for statement in statements:
                access = statement.value if isinstance(statement, ir.Assign) else statement
                if isinstance(access, ir.SetItem) or getattr(access, "op", None) == "getitem":
                    cast = ir.Global("unsigned", _unsigned, access.loc)
                    call = ir.Expr.call(_assign(block, cast), [access.index], (), access.loc)
                    access.index = _assign(block, call)
                block.body.append(statement)
        return True


def _assign(block: Any, value: Any) -> Any:
    variable = block.scope.redefine("$unsigned", value.loc)
    block.body.append(ir.Assign(value, variable, value.loc))
    return variable


compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)(_UnsignedIndices)


class _LinkedOnly(codegen.JITCodeLibrary):  # type: ignore[misc]
    """The code of a function that only compiled code calls, which is optimised with its caller.

    numba would optimise it and make machine code of it at every level of the calls above it.
    """

    _finalized = False

    @property
    def codegen(self) -> Any:
        """With no machine code, there is no place in which to put the function's environment."""
        return SimpleNamespace(set_env=lambda *_: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        if self.state.flags.no_cpython_wrapper:
            self.state.library = _LinkedOnly(self.state.targetctx.codegen(), "linked")
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UnsignedIndices, untyped_passes.ReconstructSSA)
        passes.finalize()
        return [passes]
