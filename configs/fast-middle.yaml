# python train.py --config configs/fast-middle.yaml init_from=runs/fast-start/model.safetensors
# The second of the shipped `fast` model's three runs. fast.yaml goes on from it.
extends: fast-start.yaml
model: {filters: true}
task: {camera_share: 0.65, camera: {decoded_share: 0.6}, l1: 8}
optimizer: {learning_rate: 1.3e-3}
data:
  views: [7, 9, 5, 7, 3, 7, 5]
  augment: {vivid: 0.4, bleed: 0.8}
  sources:
    painted: {kind: procedural, count: 96, size: 128, views: 9, disparity: [-1, 1], seed: 2, weight: 3}
