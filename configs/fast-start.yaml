# python train.py --config configs/fast-start.yaml
# The first of the shipped `fast` model's three runs. fast-middle.yaml goes on from it.
steps: 10000
export_half: true
model: {architecture: dark.fast}
task: {camera_share: 0.7, l1: 0, dft: 0, vgg: 0, psnr: 0.1}
optimizer:
  kind: muon
  learning_rate: 1.7e-3
  schedule: cosine
  warmup_steps: 100
  b2: 0.99
  clip_norm: 0.5
  weight_decay: 0.05
checkpoint: {every: 1000}
validation: {every: 2000, patches: 16}
data:
  views: [7, 8, 5, 9, 7, 3]
  patch: 64
  batch: 5
  window: random
  augment:
    transpose: 0.5
    reverse: 0.5
    colour_swap: 0.5
    halve: 0.25
    soften: 0.4
    shear: [-2, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2]
    tone: 0.9
    brightness: [0.25, 0.55]
  sources:
    real: {kind: folder, path: datasets/scenes, validation: [bikes11_8x8], weight: 16}
    drawn: {kind: procedural, count: 64, size: 128, views: 9, disparity: [-1.5, 1.5], textures: datasets/scenes, weight: 3}
    deep: {kind: procedural, count: 24, size: 128, views: 9, disparity: [-9, 9], textures: datasets/scenes, seed: 1, weight: 1}
