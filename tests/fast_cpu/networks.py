"""Well-known networks with random weights, in the forms that PyTorch's exporter writes."""

import onnx

from tests.fast_cpu.builder import Builder

# Window, expanded channels, output channels, squeeze-excite channels, activation, stride.
MOBILENET_V3_SMALL = [
    (3, 16, 16, 8, "Relu", 2),
    (3, 72, 24, 0, "Relu", 2),
    (3, 88, 24, 0, "Relu", 1),
    (5, 96, 40, 24, "HardSwish", 2),
    (5, 240, 40, 64, "HardSwish", 1),
    (5, 240, 40, 64, "HardSwish", 1),
    (5, 120, 48, 32, "HardSwish", 1),
    (5, 144, 48, 40, "HardSwish", 1),
    (5, 288, 96, 72, "HardSwish", 2),
    (5, 576, 96, 144, "HardSwish", 1),
    (5, 576, 96, 144, "HardSwish", 1),
]


def mobilenet_v3_small() -> onnx.ModelProto:
    net = Builder()
    x, channels = net.op("HardSwish", net.conv("x", 3, 16, 3, 2)), 16
    for size, wide, outputs, squeezed, activation, stride in MOBILENET_V3_SMALL:
        y = x if wide == channels else net.op(activation, net.conv(x, channels, wide))
        y = net.op(activation, net.conv(y, wide, wide, size, stride, group=wide))
        if squeezed:
            gate = net.op("Relu", net.conv(net.op("GlobalAveragePool", y), wide, squeezed))
            gate = net.op("HardSigmoid", net.conv(gate, squeezed, wide), alpha=1 / 6)
            y = net.op("Mul", gate, y)
        y = net.conv(y, wide, outputs)
        x = net.op("Add", y, x) if stride == 1 and outputs == channels else y
        channels = outputs
    x = net.op("HardSwish", net.conv(x, channels, 6 * channels))
    x = net.op("Flatten", net.op("GlobalAveragePool", x))
    x = net.dense(net.op("HardSwish", net.dense(x, 6 * channels, 1024)), 1024, 1000)
    return net.model({"x": [1, 3, 224, 224]}, [x])


def resnet_18() -> onnx.ModelProto:
    net = Builder()
    x, channels = net.op("Relu", net.conv("x", 3, 64, 7, 2)), 64
    x = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for outputs in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = outputs // channels
        y = net.op("Relu", net.conv(x, channels, outputs, 3, stride))
        y = net.conv(y, outputs, outputs, 3)
        shortcut = x if stride == 1 else net.conv(x, channels, outputs, 1, stride)
        x, channels = net.op("Relu", net.op("Add", y, shortcut)), outputs
    x = net.dense(net.op("Flatten", net.op("GlobalAveragePool", x)), 512, 1000)
    return net.model({"x": [1, 3, 224, 224]}, [x])


class Yolo(Builder):
    """The blocks of YOLOv8."""

    def block(self, x: str, inputs: int, outputs: int, size: int = 1, stride: int = 1) -> str:
        x = self.conv(x, inputs, outputs, size, stride)
        return self.op("Mul", x, self.op("Sigmoid", x))

    def join(self, *parts: str, axis: int = 1) -> str:
        return self.op("Concat", *parts, axis=axis)

    def split(self, x: str, *sizes: int) -> list[str]:
        return self.op_with_outputs("Split", len(sizes), x, self.integers(*sizes), axis=1)

    def stage(self, x: str, inputs: int, outputs: int, depth: int = 1, adds: bool = False) -> str:
        half = outputs // 2
        parts = self.split(self.block(x, inputs, outputs), half, half)
        for _ in range(depth):
            y = self.block(self.block(parts[-1], half, half, 3), half, half, 3)
            parts.append(self.op("Add", parts[-1], y) if adds else y)
        return self.block(self.join(*parts), len(parts) * half, outputs)

    def pyramid(self, x: str, channels: int) -> str:
        parts = [self.block(x, channels, channels // 2)]
        for _ in range(3):
            parts.append(self.op("MaxPool", parts[-1], kernel_shape=[5, 5], pads=[2] * 4))
        return self.block(self.join(*parts), 2 * channels, channels)

    def enlarge(self, x: str) -> str:
        modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.op("Resize", x, "", self.constant([1, 1, 2, 2]), **modes)

    def head(self, x: str, channels: int) -> str:
        branches = []
        for width in (64, 80):
            y = self.block(self.block(x, channels, width, 3), width, width, 3)
            branches.append(self.conv(y, width, width))
        return self.op("Reshape", self.join(*branches), self.integers(1, 144, -1))

    def boxes(self, bins: str, count: int) -> str:
        bins = self.op("Reshape", bins, self.integers(1, 4, 16, count))
        bins = self.op("Softmax", self.op("Transpose", bins, perm=[0, 2, 1, 3]), axis=1)
        sides = self.op("Conv", bins, self.constant([[[[value]] for value in range(16)]]))
        before, after = self.split(self.op("Reshape", sides, self.integers(1, 4, count)), 2, 2)
        anchors = self.weights(1, 2, count)
        start, end = self.op("Sub", anchors, before), self.op("Add", anchors, after)
        centre = self.op("Div", self.op("Add", start, end), 2.0)
        return self.op("Mul", self.join(centre, self.op("Sub", end, start)), self.weights(1, count))


def yolo_v8_nano() -> onnx.ModelProto:
    net = Yolo()
    x = net.block(net.block("x", 3, 16, 3, 2), 16, 32, 3, 2)
    x = net.stage(x, 32, 32, adds=True)
    fine = net.stage(net.block(x, 32, 64, 3, 2), 64, 64, 2, adds=True)
    middle = net.stage(net.block(fine, 64, 128, 3, 2), 128, 128, 2, adds=True)
    coarse = net.pyramid(net.stage(net.block(middle, 128, 256, 3, 2), 256, 256, adds=True), 256)
    middle = net.stage(net.join(net.enlarge(coarse), middle), 384, 128)
    fine = net.stage(net.join(net.enlarge(middle), fine), 192, 64)
    middle = net.stage(net.join(net.block(fine, 64, 64, 3, 2), middle), 192, 128)
    coarse = net.stage(net.join(net.block(middle, 128, 128, 3, 2), coarse), 384, 256)
    x = net.join(net.head(fine, 64), net.head(middle, 128), net.head(coarse, 256), axis=2)
    bins, classes = net.split(x, 64, 80)
    x = net.join(net.boxes(bins, 8400), net.op("Sigmoid", classes))
    return net.model({"x": [1, 3, 640, 640]}, [x])


def tiny_perceptron() -> onnx.ModelProto:
    net = Builder()
    x = net.dense(net.op("Relu", net.dense("x", 16, 32)), 32, 4)
    return net.model({"x": [1, 16]}, [x])
