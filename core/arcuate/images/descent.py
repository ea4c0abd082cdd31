"""Train one network, in mixed precision where the processor is made for it."""

import math
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from arcuate.errors import InputError, quoted
from arcuate.images import networks, views
from arcuate.learn.optimisers import loss
from arcuate.progress import Progress

BATCH = 32
LEARNING_RATE = {"glaucomanet": 2e-3, "resnet18": 1e-3}
_EPOCHS = {("glaucomanet", 1): 25, ("glaucomanet", 3): 40, ("resnet18", 1): 8, ("resnet18", 3): 16}  # by channels
_LEAST_STEPS = 50
_SMOOTHING = 0.06


def default_epochs(name: str, channels: int, images: int) -> int:
    """More for a small set, which would otherwise end before it has learned."""
    return max(_EPOCHS[name, channels], math.ceil(_LEAST_STEPS / math.ceil(0.8 * images / BATCH)))


def half_precision(device: torch.device) -> torch.dtype | None:
    """A CPU without bfloat16 instructions would emulate them, more slowly than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


def mixed_precision(device: torch.device) -> torch.autocast:
    dtype = half_precision(device)
    return torch.autocast(device.type, dtype, enabled=dtype is not None)


def read_pretrained(path: Path, channels: int) -> dict[str, Tensor]:
    """ResNet-18's weights, with a new output in place of ImageNet's."""
    shapes = networks.shapes("resnet18", channels)
    try:
        found = safetensors.torch.load_file(path) | {
            key: torch.zeros(shapes[key]) for key in ("out.weight", "out.bias")
        }
    except safetensors.SafetensorError:
        found = {}
    if any(key not in found or found[key].shape != shape for key, shape in shapes.items()):
        raise InputError(f"{quoted(path)} does not hold ResNet-18's weights, as timm names them, in safetensors.")
    return {key: found[key] for key in shapes}


def fit_network(
    name: str,
    x: Tensor,
    y: Tensor,
    rows: Tensor,
    *,
    binary: bool,
    epochs: int,
    seed: int,
    start: Mapping[str, Tensor] | None,
    progress: Progress,
) -> networks.Network:
    """On those rows of x [n, channels, side, side]. The epochs are fixed, so no held-out image decides anything."""
    device, channels, generator = x.device, x.shape[1], torch.Generator().manual_seed(seed)
    network = networks.build(name, channels, start or networks.random_weights(name, channels, generator), device)
    augment, batches = views.Augmentation(generator, device), math.ceil(len(rows) / BATCH)
    learning = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(learning, LEARNING_RATE[name], weight_decay=0.05, fused=True)
    scaler = torch.amp.GradScaler(device.type, enabled=half_precision(device) == torch.float16)
    target, steps = y * (1 - _SMOOTHING) + _SMOOTHING / 2 if binary else y, epochs * batches
    orders = (rows[torch.randperm(len(rows), generator=generator).to(device)] for _ in range(epochs))
    for step, batch in enumerate(batch for order in orders for batch in order.tensor_split(batches)):
        progress(step / steps)
        warmth = min(1, (step + 1) / (0.15 * steps)) * (1 + math.cos(math.pi * step / steps)) / 2
        optimiser.param_groups[0]["lr"] = LEARNING_RATE[name] * warmth
        seen = augment.of_maps(x[batch]) if channels == 1 else augment.of_photographs(x[batch])
        seen = augment.relit(seen) if channels == 3 and binary else seen
        with mixed_precision(device):
            output = network(views.standardised(seen).contiguous(memory_format=torch.channels_last))
        scaler.scale(loss(output.float(), target[batch], binary).mean()).backward()
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
    return network.eval()
