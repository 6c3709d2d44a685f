# python train.py --config configs/tone.yaml
# Makes the shipped tone curve, which every model without one of its own uses. It is stored as the
# `classic` model, whose denoising has no weights. Its card is in docs/models.md.
steps: 5000
export_half: true
model: {architecture: dark.classic}
task: {l1: 0, dft: 0, vgg: 0, tone: 1}
optimizer: {kind: muon, learning_rate: 2e-3, schedule: cosine, final_fraction: 0.01, warmup_steps: 200, b2: 0.99, clip_norm: 0.3, weight_decay: 0.15}
log_every: 500
checkpoint: {every: 2000}
validation: {patches: 0}
data:
  views: 1
  patch: 8
  thumbnail: 768
  batch: 32
  augment: {flip: 0, colour_swap: 0.25, tone: 0.7, brightness: [0.28, 0.55]}
  sources:
    real: {kind: folder, path: datasets/scenes, validation: [bikes11_8x8, totoro_7x7], weight: 3}
    painted: {kind: procedural, count: 200, size: 96, views: 1, seed: 2, weight: 1}
    photographs: {kind: photos, path: datasets/photos/bright, sampled: 3, weight: 2.5}
    pairs: {kind: photos, path: datasets/photos, sampled: 3, weight: 3.5}
