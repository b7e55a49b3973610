"""Files as a user gives them to a view."""

from onnx import TensorProto, helper


def upload(picker, name, content):
    content = content.encode() if isinstance(content, str) else content
    assert not picker.file.receive(name, len(content), 0, content)


def one_layer_model(m, n, k, spare_bytes=0):
    """`m` may be the name of a dynamic dimension."""

    def tensor(name, shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    weights = [
        helper.make_tensor("w", TensorProto.FLOAT, [k, n], bytes(4 * n * k), raw=True),
        helper.make_tensor("spare", TensorProto.UINT8, [spare_bytes], bytes(spare_bytes), raw=True),
    ]
    node = helper.make_node("MatMul", ["x", "w"], ["y"], name="<b>dense")
    ends = [tensor("x", [m, k])], [tensor("y", [m, n])]
    return helper.make_model(helper.make_graph([node], "g", *ends, weights)).SerializeToString()
