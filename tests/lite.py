"""The operators of a MindIR file, against those that the source of MindSpore Lite names.

The lists hold only the names that have been looked up there, in the repository mindspore-ai/mindspore-lite.
Look a new one up before adding it.
"""

from mindspore.train.mind_ir_pb2 import ModelProto

# The union PrimitiveType in schema/ops.fbs, at commit c56f1b7.
IN_SCHEMA = """BiasAdd Cast Concat CumSum Equal ExpandDims FloorDiv Gather GatherD Greater GreaterEqual
LogSoftmax Maximum Minimum NotEqual OnesLike Reshape Select Softmax Split StridedSlice TensorScatterAdd
Transpose ZerosLike"""
# Renamed to those by tools/converter/import/primitive_adjust.cc, at 2e7389b.
RENAMED = "Add Argmax BatchMatMul Div LayerNorm MatMul Mul Pow ReduceMax ReLU Sigmoid Sub Tanh TopK"
# Rewritten by tools/converter/import/convert_extend_ops/convert_extend_ops_pass.cc, at 26dd9ed.
REWRITTEN = "Muls SumExt"
# They hold, order and group values in every MindIR.
STRUCTURE = "Constant Depend Load MakeTuple TupleGetItem UpdateState"


def unknown_to_lite(content):
    mindir = ModelProto.FromString(content)
    kinds = {f"REF::{primitive.name}": primitive.op_type for primitive in mindir.primitives}
    used = {kinds.get(node.op_type, node.op_type) for node in mindir.graph.node}
    assert "Gather" in used and not mindir.functions
    return used.difference(*map(str.split, (IN_SCHEMA, RENAMED, REWRITTEN, STRUCTURE)))


def input_names(content):
    return [given.name for given in ModelProto.FromString(content).graph.input]
