# python train.py --config configs/fine-tune.yaml data.sources.pairs.path=FOLDER
# Fits the shipped `fast` model and its tone curve to your camera. FOLDER holds dark/ and bright/,
# with light fields of the same names.
# Then: lfjax restore CAPTURE -o OUT --model runs/fine-tune/model.safetensors
steps: 1000
init_from: fast
task: {l1: 0, dft: 0, vgg: 0, psnr: 0.1, noise_level: 0.2, tone: 10}
optimizer: {learning_rate: 1e-4, schedule: cosine, warmup_steps: 50, b2: 0.99, clip_norm: 0.5}
checkpoint: {every: 250}
data:
  views: 7
  patch: 48
  thumbnail: 1024
  batch: 8
  sources:
    pairs: {kind: pairs, path: datasets/pairs}
