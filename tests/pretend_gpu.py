"""A stand-in for CUDA that keeps its rules: its tensors do not mix with the CPU's, and reach numpy only by `.cpu()`.

The arithmetic is the CPU's. It shows that every tensor is placed rightly, and nothing about speed or CUDA's kernels.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

_ANSWERS = {"device": torch.device("cuda"), "is_cuda": True, "is_cpu": False}
_CROSSING = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}


def _far(tensor):
    return getattr(tensor.untyped_storage(), "far", False)


class PretendGpu(TorchFunctionMode):
    operations = 0

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords, name = dict(keywords or {}), function.__name__
        tensors = [leaf for leaf in tree_leaves([arguments, keywords]) if isinstance(leaf, torch.Tensor)]
        far = any(map(_far, tensors))
        if name == "__get__" and function.__self__.__name__ in _ANSWERS and far:
            return _ANSWERS[function.__self__.__name__]
        if name in ("numpy", "__array__") and far:
            raise TypeError("A GPU tensor cannot become an array without .cpu().")
        if name in ("_parse_to", "device"):
            return function(*arguments, **keywords)
        places = [
            one
            for one in (*arguments, keywords.get("device"))
            if isinstance(one, torch.device) or (isinstance(one, str) and one in ("cpu", "cuda"))
        ]
        if places or name == "cpu":
            far = name != "cpu" and torch.device(places[0]).type == "cuda"
            arguments = ["cpu" if any(one is place for place in places) else one for one in arguments]
            keywords |= {"device": "cpu"} if keywords.get("device") is not None else {}
            if far and keywords.get("generator") is not None:
                raise RuntimeError("A CPU generator cannot draw on the GPU.")
            result = function(*arguments, **keywords)
            result = result.clone() if (tensors and _far(tensors[0]) != far) or name == "as_tensor" else result
        else:
            indexing = name in ("__getitem__", "__setitem__")  # a GPU tensor may have CPU indices, but not the reverse
            checked = tensors[:1] if indexing else [tensor for tensor in tensors if tensor.ndim]
            if far and name not in _CROSSING and not all(map(_far, checked)):
                raise RuntimeError(f"{name} was given tensors on two devices.")
            result = function(*arguments, **keywords)
            far = far and name not in _CROSSING
        self.operations += far
        for leaf in tree_leaves(list(result) if isinstance(result, tuple) else result) if far else ():
            if isinstance(leaf, torch.Tensor):
                leaf.untyped_storage().far = True
        return result
