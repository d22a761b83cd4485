"""The example that keeps its data on a device."""

import os
import subprocess


def test_denoising_example_keeps_its_data_on_webgpu(build_dir, assets):
    variables = {
        "ORT_DYLIB_PATH": str(assets / "ort-node"),
        "VK_ICD_FILENAMES": "/usr/lib/chromium/vk_swiftshader_icd.json",
    }
    output = subprocess.check_output(
        [build_dir / "bin" / "denoise_on_device"], env=os.environ | variables, text=True
    )
    assert "webgpu (4 nodes), cpu (0 nodes)" in output
    assert "condition: float32[1,64] on WebGPU" in output
    assert "latent after 20 steps: float32[1,64] on WebGPU" in output
    assert "matches the CPU" in output
