"""Exports the benchmark models as users would: from PyTorch to OpenVINO IR and ONNX.

Each model's folder gets model.xml (f32), fp16.xml, model.onnx, the inputs in_<i>.npy and PyTorch's own answers
out_<i>.npy. Pretrained weights come from Hugging Face; the other models are seeded and untrained.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import torch
from torch import nn

from engines import save_arrays

Outputs: TypeAlias = torch.Tensor | tuple[torch.Tensor, ...]


@dataclass
class Case:
    module: nn.Module
    inputs: dict[str, torch.Tensor]
    dynamic: dict[str, list[int]] = field(default_factory=dict)  # input name -> free axes
    onnx: bool = True


CASES: dict[str, Callable[[], Case]] = {}


def case(make: Callable[[], Case]) -> Callable[[], Case]:
    CASES[make.__name__.replace("_", "-")] = make
    return make


class Call(nn.Module):
    """Gives a library model positional tensors in and tensors out."""

    def __init__(self, model: nn.Module, call: Callable[..., Outputs]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs: torch.Tensor) -> Outputs:
        return self.call(self.model, *inputs)


def photo(height: int, width: int) -> torch.Tensor:
    from skimage import data

    image = torch.from_numpy(data.chelsea()).permute(2, 0, 1)[None] / 255
    image = nn.functional.interpolate(image, (height, width), mode="bilinear", antialias=True)
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return ((image - mean) / std).contiguous()


def settle(model: nn.Module, example: torch.Tensor) -> nn.Module:
    """Fits an untrained model's batch norms, so its activations have a trained model's scale."""
    for layer in model.modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            layer.momentum = 1.0
    model.train()(torch.cat([example, example.flip(-1)]))
    return model


def text_encoder(name: str, tokens: int) -> Case:
    from transformers import AutoModel, AutoTokenizer

    text = "A runtime reads a trained model, compiles it for a device and answers quickly. " * 40
    batch = AutoTokenizer.from_pretrained(name)(text, truncation=True, max_length=tokens, return_tensors="pt")
    model = AutoModel.from_pretrained(name)
    call = Call(model, lambda m, ids, mask: m(input_ids=ids, attention_mask=mask).last_hidden_state)
    inputs = {key: batch[key] for key in ("input_ids", "attention_mask")}
    return Case(call, inputs, {key: [0, 1] for key in inputs})


@case
def resnet50() -> Case:
    import timm

    return Case(timm.create_model("resnet50.a1_in1k", pretrained=True), {"image": photo(224, 224)})


@case
def mobilenet_v3() -> Case:
    from torchvision.models import mobilenet_v3_large

    image = photo(224, 224)
    return Case(settle(mobilenet_v3_large(), image), {"image": image})


@case
def dinov2() -> Case:
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small")
    return Case(Call(model, lambda m, x: m(x).last_hidden_state), {"image": photo(224, 224)})


@case
def bert() -> Case:
    return text_encoder("google-bert/bert-base-uncased", 128)


@case
def minilm() -> Case:
    return text_encoder("sentence-transformers/all-MiniLM-L6-v2", 24)


class UNet(nn.Module):
    """The classic U-Net, at the size that is used for CamVid."""

    def __init__(self, widths: tuple[int, ...] = (64, 128, 256, 512, 1024)) -> None:
        super().__init__()

        def block(a: int, b: int) -> nn.Module:
            steps = [(nn.Conv2d(c, b, 3, padding=1), nn.BatchNorm2d(b), nn.ReLU()) for c in (a, b)]
            return nn.Sequential(*steps[0], *steps[1])

        self.down = nn.ModuleList(block(a, b) for a, b in pairwise((3, *widths)))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, 2) for w in widths[-2::-1])
        self.up = nn.ModuleList(block(2 * w, w) for w in widths[-2::-1])
        self.head = nn.Conv2d(widths[0], 12, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for block in self.down[:-1]:
            skips.append(block(x))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = self.down[-1](x)
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([grow(x), skips.pop()], 1))
        return self.head(x)


@case
def unet() -> Case:
    image = photo(368, 480)
    return Case(settle(UNet(), image), {"image": image}, {"image": [2, 3]})


@case
def nnunet_3d() -> Case:
    from dynamic_network_architectures.architectures.unet import PlainConvUNet

    model = PlainConvUNet(
        1,
        5,
        (32, 64, 128, 256, 320),
        nn.Conv3d,
        3,
        (1, 2, 2, 2, 2),
        2,
        3,
        2,
        conv_bias=True,
        norm_op=nn.InstanceNorm3d,
        norm_op_kwargs={"affine": True},
        nonlin=nn.LeakyReLU,
    )
    return Case(model, {"volume": torch.randn(1, 1, 64, 64, 64)})


@case
def deconv_decoder() -> Case:
    widths = (128, 128, 64, 64, 2)
    layers = [m for a, b in pairwise(widths) for m in (nn.ConvTranspose2d(a, b, 4, 2, 1), nn.ReLU())]
    return Case(nn.Sequential(*layers[:-1]), {"features": torch.randn(1, 128, 32, 8)})


class Triplane(nn.Module):
    """TripoSR's field query: sample three feature planes at 3-D points, then a small MLP."""

    def __init__(self) -> None:
        super().__init__()
        hidden = [m for a in (120, *[64] * 8) for m in (nn.Linear(a, 64), nn.SiLU())]
        self.mlp = nn.Sequential(*hidden, nn.Linear(64, 4))
        for layer in self.mlp[::2]:
            nn.init.kaiming_uniform_(layer.weight)

    def forward(self, planes: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
        grid = torch.stack([points[:, [0, 1]], points[:, [0, 2]], points[:, [1, 2]]])[:, None]
        features = nn.functional.grid_sample(planes, grid, align_corners=False)
        return self.mlp(features[:, :, 0].permute(2, 0, 1).flatten(1))


@case
def triplane() -> Case:
    inputs = {"planes": torch.randn(3, 40, 64, 64), "points": torch.rand(65536, 3) * 2 - 1}
    return Case(Triplane(), inputs, {"points": [0]})


@case
def mask_rcnn() -> Case:
    import timm
    from torchvision.models.detection import maskrcnn_resnet50_fpn

    model = maskrcnn_resnet50_fpn(
        weights=None,
        weights_backbone=None,
        num_classes=5,
        min_size=320,
        max_size=480,
        rpn_post_nms_top_n_test=100,
        box_detections_per_img=20,
        image_mean=[0] * 3,
        image_std=[1] * 3,
    )
    trained = timm.create_model("resnet50.a1_in1k", pretrained=True).state_dict()
    model.backbone.body.load_state_dict(trained, strict=False)
    call = Call(model, lambda m, x: tuple(m([x[0]])[0][key] for key in ("boxes", "labels", "scores", "masks")))
    return Case(call, {"image": photo(320, 480)})


def diffusion_unet(side: int, **config: object) -> Case:
    from diffusers import UNet2DConditionModel

    model = UNet2DConditionModel(cross_attention_dim=768, attention_head_dim=8, **config)
    inputs = {
        "sample": torch.randn(2, 4, side, side),
        "timestep": torch.tensor([500.0]),
        "text": torch.randn(2, 77, 768),
    }
    return Case(Call(model, lambda m, x, t, text: m(x, t, text).sample), inputs, {"sample": [0, 2, 3], "text": [0]})


@case
def sd_unet_small() -> Case:
    return diffusion_unet(32, block_out_channels=(64, 128, 256, 256))


@case
def sd_unet() -> Case:
    """Stable Diffusion 1.5's UNet at full size: 3.4 GB of f32 weights."""
    full = diffusion_unet(64)
    full.onnx = False
    return full


@torch.no_grad()
def export(make: Callable[[], Case], folder: Path) -> None:
    import openvino as ov  # after engines, which turns its usage reporting off

    torch.manual_seed(0)
    made = make()
    module, example = made.module.eval(), tuple(made.inputs.values())
    outputs = module(*example)
    for prefix, tensors in (("in", example), ("out", outputs if isinstance(outputs, tuple) else (outputs,))):
        save_arrays(folder, prefix, [tensor.contiguous().numpy() for tensor in tensors])

    shapes = [
        [-1 if axis in made.dynamic.get(name, ()) else size for axis, size in enumerate(tensor.shape)]
        for name, tensor in made.inputs.items()
    ]
    model = ov.convert_model(module, example_input=example, input=[ov.PartialShape(s) for s in shapes])
    for port, name in zip(model.inputs, made.inputs, strict=True):
        port.get_tensor().set_names({name})
    ov.save_model(model, folder / "fp16.xml", compress_to_fp16=True)
    if made.onnx:
        axes = {name: {axis: f"{name}_{axis}" for axis in free} for name, free in made.dynamic.items()}
        torch.onnx.export(
            module,
            example,
            folder / "model.onnx",
            input_names=list(made.inputs),
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    # Last, since this file marks the folder as complete.
    ov.save_model(model, folder / "model.xml", compress_to_fp16=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", choices=CASES)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.names:
        print("Exporting", name, flush=True)
        export(CASES[name], args.folder / name)


if __name__ == "__main__":
    main()
