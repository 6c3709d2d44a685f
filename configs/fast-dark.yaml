# python train.py --config configs/fast-dark.yaml init_from=runs/fast/model.safetensors
# Goes on from fast.yaml with more of the darkest captures, and makes the shipped `fast` model.
extends: fast.yaml
seed: 2
steps: 1600
task:
  camera_share: 0.36
  plain_share: 0.05
  gaussian_share: 0.1
  clean_share: 0.08
  camera: {decoded_share: 0.85}
  l1: 4
optimizer: {learning_rate: 4e-4, warmup_steps: 30}
validation: {patches: 0}
data: {views: [7, 5, 7, 5, 3]}
