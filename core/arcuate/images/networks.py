"""The paper's two networks. Each is `features`, which Grad-CAM looks at, and then a `head` with one output."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional


class Network(nn.Module):
    side: int  # of its input

    def features(self, x: Tensor) -> Tensor:
        """[n, channels, side, side] -> [n, features, rows, columns]"""
        raise NotImplementedError

    def head(self, features: Tensor) -> Tensor:
        """-> [n]"""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))


class GlaucomaNet(Network):
    """Three convolutions, each with activation and pooling, and two full layers. The paper gives no widths."""

    side = 64

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential()
        for before, after in ((channels, 16), (16, 32), (32, 64)):
            convolution = nn.Conv2d(before, after, 3, padding=1, bias=False)
            self.convolutions.extend([convolution, nn.MaxPool2d(2), nn.BatchNorm2d(after), nn.ReLU()])
        self.hidden, self.out = nn.Linear(64 * 4 * 4, 64), nn.Linear(64, 1)

    def features(self, x: Tensor) -> Tensor:
        return self.convolutions(x)

    def head(self, features: Tensor) -> Tensor:
        return self.out(self.hidden(functional.adaptive_avg_pool2d(features, 4).flatten(1)).relu())[:, 0]


class _Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = 1 if before == after else 2
        self.conv1, self.bn1 = nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after)
        self.conv2, self.bn2 = nn.Conv2d(after, after, 3, 1, 1, bias=False), nn.BatchNorm2d(after)
        shortcut = [nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after)] if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())) + self.downsample(x)).relu_()


def _stage(before: int, after: int) -> nn.Sequential:
    return nn.Sequential(_Block(before, after), _Block(after, after))


class ResNet18(Network):
    """Named as in timm and torchvision. The first five convolutions, which find edges, keep their weights.

    For photographs it ends with the third of its four stages, which carries better to another hospital.
    """

    side = 96

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3 = _stage(64, 64), _stage(64, 128), _stage(128, 256)
        self.layer4 = _stage(256, 512) if channels == 1 else nn.Sequential()
        self.out = nn.Linear(512 if channels == 1 else 256, 1)
        for frozen in (self.conv1, self.bn1, self.layer1):
            frozen.requires_grad_(False)

    def features(self, x: Tensor) -> Tensor:
        """The third stage's: the fourth is only 3 by 3."""
        x = x.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
        return self.layer3(self.layer2(self.layer1(functional.max_pool2d(self.bn1(self.conv1(x)), 3, 2, 1).relu_())))

    def head(self, features: Tensor) -> Tensor:
        return self.out(self.layer4(features).mean(dim=(2, 3)))[:, 0]


NETWORKS: dict[str, type[GlaucomaNet | ResNet18]] = {"glaucomanet": GlaucomaNet, "resnet18": ResNet18}


def shapes(name: str, channels: int) -> dict[str, torch.Size]:
    with torch.device("meta"):
        return {key: value.shape for key, value in NETWORKS[name](channels).state_dict().items() if value.ndim}


def random_weights(name: str, channels: int, generator: torch.Generator) -> dict[str, Tensor]:
    """He's for the layers; and zero for the output, which so starts undecided."""
    return {
        key: torch.randn(shape, generator=generator) * math.sqrt(2 / shape[1:].numel())
        if len(shape) > 1 and key != "out.weight"
        else torch.full(shape, float(key.endswith(("weight", "running_var")) and key != "out.weight"))
        for key, shape in shapes(name, channels).items()
    }


def build(name: str, channels: int, weights: Mapping[str, Tensor], device: torch.device) -> Network:
    """With a copy of the weights. Torch's own generator, which threads share, is not touched."""
    with torch.device("meta"):
        network = NETWORKS[name](channels)
    counters = {key: torch.tensor(0) for key, value in network.state_dict().items() if not value.ndim}
    own = {key: value.to(torch.float32, copy=True) for key, value in weights.items()}
    network.load_state_dict(own | counters, assign=True)
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
