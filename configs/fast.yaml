# python train.py --config configs/fast.yaml init_from=runs/fast-middle/model.safetensors
# Makes the shipped `fast` model, after fast-start.yaml and fast-middle.yaml. Its budget and scores
# are in docs/models.md.
extends: fast-middle.yaml
seed: 4
steps: 15000
model: {mender: spectra}
task: {camera: {decoded_bleed: 1.6}, l1: 4, ssim: 4}
optimizer: {learning_rate: 1.1e-3, final_fraction: 0.01}
data:
  batch: 8
  augment: {bleed: 0.25}
