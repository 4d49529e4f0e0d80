"""Moves the costly part of a float32 ONNX graph to float16.

Products with weights are halved, and with them the operators that lie between two such products. The residual stream
and the norms, where a transformer's values grow large, stay in float32, as do the graph's inputs and outputs. Weights
get a Cast, which ONNX Runtime folds as it loads, so they are neither read here nor stored twice.
"""

from onnx import AttributeProto, GraphProto, NodeProto, TensorProto, helper

from codelode.models.graph import FUSED

# Operators that follow their operands into float16, and the positions of those operands among their inputs.
FOLLOWERS = {
    ("", "Add"): (0, 1),
    ("", "Mul"): (0, 1),
    ("", "Gelu"): (0,),
    ("", "Relu"): (0,),
    (FUSED, "Gelu"): (0,),
    (FUSED, "FastGelu"): (0, 1),
    (FUSED, "RotaryEmbedding"): (0, 2, 3),
    (FUSED, "MultiHeadAttention"): (0, 1, 2, 3, 6, 7),
}
SUFFIX = "/float16"  # Ends the name of each value of that type.
MASK_POSITION = 5  # Of MultiHeadAttention.
LOWEST_MASK = -3e4  # It hides a token and leaves room for its score. Exporters use -3e38, which would become -inf.


def halve(graph: GraphProto) -> bool:
    """False if the graph was left as it is."""
    nested = (AttributeProto.GRAPH, AttributeProto.GRAPHS)
    if any(attribute.type in nested for node in graph.node for attribute in node.attribute):
        return False  # A branch or a loop may read any value without naming it as an input.
    rewriter = _Rewriter(graph)
    for node in graph.node:
        rewriter.take(node)
    for output in graph.output:
        rewriter.as_float32(output.name)
    if rewriter.results:
        del graph.node[:]
        graph.node.extend(rewriter.nodes)
    return bool(rewriter.results)


class _Rewriter:
    """A value keeps its name in float32, so the nodes that stay there need no change."""

    def __init__(self, graph: GraphProto) -> None:
        self.nodes: list[NodeProto] = []
        self.results: set[str] = set()  # Values that are computed in float16.
        self._weights = {tensor.name for tensor in graph.initializer if tensor.data_type == TensorProto.FLOAT}
        self._cast: set[str] = set()  # Values that exist in both types.

    def take(self, original: NodeProto) -> None:
        node = NodeProto()
        node.CopyFrom(original)
        operands = self._operands(node)
        for position, name in enumerate(original.input):
            if name and position in operands:
                node.input[position] = self._as_float16(name)
            elif name and operands and position == MASK_POSITION:
                node.input[position] = self._as_float16(self._raised(name))
            else:
                self.as_float32(name)
        if operands:
            self.results.add(node.output[0])
            node.output[0] = _half_name(node.output[0])
        self.nodes.append(node)

    def as_float32(self, name: str) -> None:
        if name in self.results and name not in self._cast:
            self._cast.add(name)
            self.nodes.append(helper.make_node("Cast", [_half_name(name)], [name], to=TensorProto.FLOAT))

    def _as_float16(self, name: str) -> str:
        if name not in self.results and name not in self._cast:
            self._cast.add(name)
            self.nodes.append(helper.make_node("Cast", [name], [_half_name(name)], to=TensorProto.FLOAT16))
        return _half_name(name)

    def _raised(self, mask: str) -> str:
        floor, raised = f"{mask}/floor", f"{mask}/raised"
        if raised not in self._cast:
            self.as_float32(mask)
            self.nodes.append(helper.make_node("Constant", [], [floor], value_float=LOWEST_MASK))
            self.nodes.append(helper.make_node("Max", [mask, floor], [raised]))
        return raised

    def _operands(self, node: NodeProto) -> tuple[int, ...]:
        """The positions of the inputs to halve: none if the node stays in float32."""
        if (node.domain, node.op_type) == ("", "MatMul"):
            return (0, 1) if node.input[1] in self._weights else ()
        positions = FOLLOWERS.get((node.domain, node.op_type), ())
        names = {name for position, name in enumerate(node.input) if name and position in positions}
        follows = len(node.output) == 1 and names & self.results and names - self.results <= self._weights
        return positions if follows else ()


def _half_name(name: str) -> str:
    return name + SUFFIX
