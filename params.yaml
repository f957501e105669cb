# Everything is written below this folder. Give each collection of ads its own to keep them all.
out: work

sample:
  count: 120
  seed: 0

extract:
  # Point this at your own folder of ads.
  images: work/sample
  preset: small

train:
  variant: coatt-plus
  hops: 2
  seed: 0

evaluate:
  folds: 5
  protocol: challenge
