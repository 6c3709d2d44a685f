# python train.py --config configs/fast.yaml init_from=FILE
# Makes the shipped `fast` model. Its card in docs/models.md names FILE, the budget and the scores.
steps: 6500
export_half: true
model: {architecture: dark.fast}
task:
  camera_share: 0.35
  plain_share: 0.09
  gaussian_share: 0.29
  clean_share: 0.11
  lamp_share: 0.08
  camera:
    underexposure: [1.5, 150]
    photons: [6, 5000]
    shared_noise: 0.7
    row_noise: 0.8
    hot_pixels: 5e-4
    jpeg_share: 0.55
    demosaic_share: 0.6
    decoded_share: 0.65
    decoded_bleed: 1.6
  l1: 2
  dft: 0
  vgg: 0
  psnr: 0.1
  ssim: 3
  noise_level: 0.2
optimizer:
  kind: muon
  learning_rate: 1.1e-3
  schedule: cosine
  final_fraction: 0.01
  warmup_steps: 100
  b2: 0.99
  clip_norm: 1.0
  weight_decay: 0.03
checkpoint: {every: 500}
validation: {every: 6500, patches: 24}
data:
  views: [5, 3, 5, 7, 5, 1, 5, 7]
  patch: 56
  batch: 8
  window: random
  augment:
    transpose: 0.5
    reverse: 0.5
    colour_swap: 0.5
    halve: 0.2
    soften: 0.2
    vivid: 0.25
    bleed: 0.15
    shear: [-6, -2, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 4]
    tone: 0.85
    brightness: [0.25, 0.55]
  sources:
    real: {kind: folder, path: datasets/scenes, validation: [bikes11_8x8, totoro_7x7], weight: 20}
    drawn: {kind: procedural, count: 128, size: 112, views: 7, disparity: [-1.5, 1.5], textures: datasets/scenes, photographs: datasets/photos/bright, weight: 4}
    painted: {kind: procedural, count: 64, size: 112, views: 7, disparity: [-1, 1], seed: 2, weight: 2}
    deep: {kind: procedural, count: 32, size: 112, views: 7, disparity: [-9, 9], photographs: datasets/photos/bright, seed: 1, weight: 1}
    photographs: {kind: photos, path: datasets/photos/bright, sampled: 1, weight: 12}
    pairs1: {kind: photos, path: datasets/photos, sampled: 1, weight: 6}
    pairs3: {kind: photos, path: datasets/photos, sampled: 3, weight: 8}
    pairs7: {kind: photos, path: datasets/photos, sampled: 7, weight: 1.5}
