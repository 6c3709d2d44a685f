# python train.py --config configs/best.yaml
# Makes the shipped `best` model: `fast` with a wider and deeper view stage. Its budget and scores
# are in docs/models.md.
extends: fast.yaml
init_from: fast
widen: true
seed: 1
steps: 2200
model: {view_width: 96, view_blocks: 3}
task: {camera_share: 0.3, plain_share: 0.06, gaussian_share: 0.42, clean_share: 0.08}
optimizer: {learning_rate: 6e-4, warmup_steps: 50}
