"""Denoisers with their schedulers' noising, and autoencoders."""

from typing import Any

import diffusers
import torch

from ..steps import Step, call

SMALL = {"block_out_channels": (8,), "layers_per_block": 1, "norm_num_groups": 2}


def _denoise(model: Any, scheduler: Any, *context: Any) -> Step:
    images, noise = torch.randn(2, 4, 8, 8), torch.randn(2, 4, 8, 8)
    times = scheduler.timesteps[torch.tensor([10, 500])]

    def run() -> Any:
        noisy = scheduler.add_noise(images, noise, times)
        return torch.nn.functional.mse_loss(model(noisy, times, *context).sample, noise)

    return Step(run, model)


def _unet() -> Any:
    blocks = {"down_block_types": ("DownBlock2D",), "up_block_types": ("UpBlock2D",)}
    return diffusers.UNet2DModel(8, 4, 4, **blocks, **SMALL)


def unet_euler() -> Step:
    return _denoise(_unet(), diffusers.EulerDiscreteScheduler())


def conditional_unet_ddpm() -> Step:
    blocks = {"down_block_types": ("CrossAttnDownBlock2D",), "up_block_types": ("UpBlock2D",)}
    model = diffusers.UNet2DConditionModel(
        8, cross_attention_dim=8, attention_head_dim=2, **blocks, **SMALL
    )
    return _denoise(model, diffusers.DDPMScheduler(), torch.randn(2, 4, 8))


def autoencoder_kl() -> Step:
    return call(diffusers.AutoencoderKL(**SMALL), torch.rand(2, 3, 8, 8), sample_posterior=True)


def vq_model() -> Step:
    return call(diffusers.VQModel(num_vq_embeddings=8, **SMALL), torch.rand(2, 3, 8, 8))


def sd3_flow_matching() -> Step:
    model = diffusers.SD3Transformer2DModel(8, 2, 4, 1, 4, 2, 8, 8, 8, 4, 8)
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler()
    images, noise = torch.randn(2, 4, 8, 8), torch.randn(2, 4, 8, 8)
    prompt, pooled, times = torch.randn(2, 4, 8), torch.randn(2, 8), scheduler.timesteps[[10, 500]]
    return Step(
        lambda: model(scheduler.scale_noise(images, times, noise), prompt, pooled, times), model
    )


def lumina2() -> Step:
    model = diffusers.Lumina2Transformer2DModel(
        8,
        2,
        4,
        hidden_size=12,
        num_layers=1,
        num_refiner_layers=1,
        num_attention_heads=2,
        num_kv_heads=1,
        multiple_of=2,
        axes_dim_rope=(2, 2, 2),
        axes_lens=(16, 16, 16),
        cap_feat_dim=8,
    )
    mask = torch.arange(4) < torch.tensor([[4], [3]])
    return call(model, torch.randn(2, 4, 4, 4), torch.rand(2), torch.randn(2, 4, 8), mask)
